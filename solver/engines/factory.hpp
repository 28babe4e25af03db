// Making engines, and the switches that only tests, benchmarks and the MPI solver reach.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <variant>
#include <warpsolve/solver.hpp>

#include "solver/engines/engine.hpp"

namespace warpsolve::detail {
namespace cpu {
enum class Simd : std::uint8_t;
}

struct Overrides {
  /// A layout's name, as it opens the plan. A matrix that the layout cannot hold is refused.
  std::string layout{};
  /// Entries to a row block on the GPU, so that small matrices can test blocks; 0 keeps the default.
  std::int64_t block_entries = 0;
  /// Plans as if the GPU had this older compute capability; 0 keeps its own.
  int compute_capability = 0;
  /// Right-hand sides share reads of the matrix even where that is slower.
  bool always_share = false;
  /// Must outlive the engine.
  Ranks* ranks = &lone_rank();
  std::optional<cpu::Simd> simd{};
};

template <ScalarType Type>
using NativeFor = std::tuple_element_t<static_cast<std::size_t>(Type),
                                       std::tuple<float, double, Complex<float>, Complex<double>>>;

using GivenMatrix = std::variant<CsrArrays, Callbacks>;

template <class T>
std::unique_ptr<Engine> make_cpu_engine(const GivenMatrix& matrix, const SolverOptions& options,
                                        const Overrides& overrides);
template <class T>
std::unique_ptr<Engine> make_gpu_engine(const GivenMatrix& matrix, const SolverOptions& options,
                                        const Overrides& overrides);

// Starting CUDA takes about 0.3 s, in which a CPU does some thousands of iterations on a matrix of this size.
inline constexpr std::size_t smallest_gpu_matrix = 200000;

bool requires_gpu(const GivenMatrix& matrix, const SolverOptions& options);

class PreparedMatrix;

/// Chooses the back end, and sets it up.
std::pair<std::unique_ptr<PreparedMatrix>, Setup> prepare_matrix(ScalarType scalar, const GivenMatrix& matrix,
                                                                 const SolverOptions& options,
                                                                 const Overrides& overrides);
UntypedSolver make_untyped_solver(ScalarType scalar, const GivenMatrix& matrix, const SolverOptions& options,
                                  const Overrides& overrides);

struct SolverAccess {
  template <Scalar T>
  static Solver<T> make(const CsrView<T>& matrix, const SolverOptions& options, const Overrides& overrides) {
    return Solver<T>(make_untyped_solver(scalar_type_of<T>, matrix.arrays(), options, overrides));
  }
};

}  // namespace warpsolve::detail
