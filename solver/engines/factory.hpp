// Making engines, and the switches that only tests and benchmarks reach.
#pragma once

#include <memory>
#include <string>
#include <warpsolve/solver.hpp>

#include "solver/engines/engine.hpp"

namespace warpsolve::detail {

struct Overrides {
  /// A layout's name, as it opens the plan. A matrix that the layout cannot hold is refused.
  std::string layout{};
  /// Entries to a row block on the GPU, so that small matrices can test blocks; 0 keeps the default.
  std::int64_t block_entries = 0;
  /// Plans as if the GPU had this older compute capability; 0 keeps its own.
  int compute_capability = 0;
};

template <class T>
std::unique_ptr<Engine> make_cpu_engine(const CsrArrays& matrix, const SolverOptions& options,
                                        const Overrides& overrides);
template <class T>
std::unique_ptr<Engine> make_gpu_engine(const CsrArrays& matrix, const SolverOptions& options,
                                        const Overrides& overrides);

/// Chooses the back end, and sets it up.
UntypedSolver make_untyped_solver(ScalarType scalar, const CsrArrays& matrix, const SolverOptions& options,
                                  const Overrides& overrides);

struct SolverAccess {
  template <Scalar T>
  static Solver<T> make(const CsrView<T>& matrix, const SolverOptions& options, const Overrides& overrides) {
    return Solver<T>(make_untyped_solver(scalar_type_of<T>, matrix.arrays(), options, overrides));
  }
};

}  // namespace warpsolve::detail
