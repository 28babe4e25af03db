// A stream of a GPU as a Context. Its for_each needs nvcc, and is in launch.cuh.
#pragma once

#include <optional>

#include "kernels/core/context.hpp"
#include "kernels/cuda/device.hpp"
#include "kernels/cuda/memory.hpp"

namespace warpsolve::detail::cuda {

/// No kernel that leaves a sum for each block has more blocks.
inline constexpr int most_blocks = 8192;

inline constexpr int most_draft_bytes = 2048;

/// Scratch for a kernel that sums over its grid.
struct Reduction {
  double* of_blocks;   ///< most_sums for each of most_blocks.
  unsigned* finished;  ///< Zero between kernels.
  void* draft;         ///< Room for a method's state.
};

class Context : public detail::Context {
 public:
  /// With no stream given, it makes one that is ordered with the default stream.
  Context(const Gpu& gpu, std::optional<cudaStream_t> stream, std::optional<std::size_t> memory_limit = {},
          Ranks& ranks = lone_rank());
  ~Context() override { Context::close(); }

  [[nodiscard]] Allocator& allocator() override { return allocator_; }
  [[nodiscard]] std::string name() const override { return gpu_.name; }
  void check_location(const void* data, Memory claimed, const char* operand) const override;
  [[nodiscard]] Stream stream() const override { return allocator_.stream(); }
  [[nodiscard]] bool on_callers_stream() const override { return !own_stream_; }
  void call(const std::function<void()>& work) const override;
  void close() noexcept override;

  [[nodiscard]] const Gpu& gpu() const { return gpu_; }
  /// Allocated by the first call, which must not come during the capture of a graph.
  [[nodiscard]] Reduction reduction();
  /// Room for most_sums, on their way between ranks.
  [[nodiscard]] double* rank_sums();

  template <class Visit>
  void for_each(std::int64_t count, const Visit& visit) const;
  std::int64_t exclusive_sum(std::int64_t* counts, std::int64_t size);

 private:
  const Gpu& gpu_;
  OwnedStream own_stream_;
  Allocator allocator_;
  Buffer<double> sums_;
  Buffer<char> draft_;
  Buffer<unsigned> finished_blocks_;
};

}  // namespace warpsolve::detail::cuda
