// A matrix whose rows are split over MPI ranks: see docs/mpi.md. Link warpsolve::mpi.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <filesystem>
#include <warpsolve/solver.hpp>

namespace warpsolve::detail::mpi {
UntypedSolver make_untyped_solver(MPI_Comm communicator, ScalarType scalar, const CsrArrays& rows,
                                  const SolverOptions& options);
}  // namespace warpsolve::detail::mpi

namespace warpsolve::mpi {

/// Each rank gives its own rows, with all the columns, and may have none. They stack in the order of the
/// ranks.
///
/// Every call on the result is collective, as is its destruction. b and the weights are this rank's rows of
/// them. x, the other options and the summary's figures are whole, and the same on every rank. What fails on
/// one rank throws on all.
template <detail::MatrixOperand Matrix>
[[nodiscard]] auto make_solver(MPI_Comm communicator, const Matrix& rows, const SolverOptions& options = {}) {
  return detail::MatrixAdapter<Matrix>::with_view(rows, [&]<class T>(const CsrView<T>& view) {
    return Solver<T>(
        detail::mpi::make_untyped_solver(communicator, scalar_type_of<T>, view.arrays(), options));
  });
}

template <Scalar T>
struct LocalRows {
  CsrMatrix<T> matrix{};
  std::int64_t first_row = 0;  ///< In the whole matrix, counted from 0.
};

/// Collective. Each rank parses its own part of a plain Matrix Market file that all can open, and ends with a
/// run of rows that has about its share of the entries. Otherwise it is like read_matrix().
template <Scalar T>
LocalRows<T> read_rows(MPI_Comm communicator, const std::filesystem::path& path, int threads = 0);

}  // namespace warpsolve::mpi
