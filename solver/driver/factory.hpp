// Choosing the back end, and making a solver on it.
#pragma once

#include <memory>
#include <utility>
#include <warpsolve/solver.hpp>

#include "solver/engines/engine.hpp"

namespace warpsolve::detail {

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
