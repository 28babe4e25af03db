// Running a formula over all cones, on the CPU or a GPU.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <warpsolve/span.hpp>

#include "kernels/cones/formula.hpp"
#include "kernels/cones/partition.hpp"
#include "kernels/cones/scaling_matrix.hpp"

struct CUstream_st;

namespace warpsolve::detail::cones {

/// A Pass whose arrays may be in either memory. Those that it does not use are null.
template <class T>
struct Request {
  std::array<Operand<const T>, 2> in{};
  std::array<Operand<T>, 2> out{};
  Operand<T> values{};
  Operand<std::byte> result{};
  Parameters parameters{};
};

template <class T>
class Executor {
 public:
  virtual ~Executor() = default;

  /// `formula` is an index into AllFormulas. Waits only if an array is on the host.
  virtual void run(int formula, const Request<T>& request) = 0;
  /// Zeros, if `from` is null.
  virtual void copy(Operand<T> to, Operand<const T> from) = 0;
  /// A vector as long as the cones, which is allocated at first need.
  [[nodiscard]] virtual Operand<T> image() = 0;
  /// Once image() holds W e. The entries are the same in every call.
  virtual void scaling_values(std::span<const ScalingEntry> entries, Operand<const T> scaling,
                              Operand<T> values) = 0;
  /// Refuses an array that is not where it claims to be, or that this executor cannot reach.
  virtual void check_memory(const void* data, Memory claimed, const char* name) const = 0;
  /// Room for a double that one pass leaves for the next.
  [[nodiscard]] virtual Operand<double> scratch() = 0;
  [[nodiscard]] virtual std::string device_name() const = 0;
};

/// The partition must outlive the executor.
template <class T>
std::unique_ptr<Executor<T>> make_cpu_executor(const Partition& partition, int threads);
template <class T>
std::unique_ptr<Executor<T>> make_gpu_executor(const Partition& partition, std::optional<int> device,
                                               CUstream_st* stream);

}  // namespace warpsolve::detail::cones
