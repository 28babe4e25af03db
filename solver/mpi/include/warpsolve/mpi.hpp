// A matrix whose rows are split over MPI ranks: see docs/mpi.md. Link warpsolve::mpi.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <warpsolve/solver.hpp>

namespace warpsolve::detail::mpi {
/// Calls its argument on the rows' arrays. Making those may fail too, on one rank alone.
using LendRows = std::function<UntypedSolver(const std::function<UntypedSolver(const CsrArrays&)>&)>;
UntypedSolver make_untyped_solver(MPI_Comm communicator, ScalarType scalar, const LendRows& rows,
                                  const SolverOptions& options);
}  // namespace warpsolve::detail::mpi

namespace warpsolve::mpi {

/// Each rank gives its own rows, with all the columns, and may have none. They stack in the ranks' order.
///
/// Every call on the result is collective, as is its destruction. b and the weights have local_rows(). x, the
/// other options and the summary's figures are whole, and the same on every rank. What fails on one rank
/// throws on all, but for a device that fails in the middle of iterating, which aborts the job.
template <detail::MatrixOperand Matrix>
[[nodiscard]] auto make_solver(MPI_Comm communicator, const Matrix& rows, const SolverOptions& options = {}) {
  using Adapter = detail::MatrixAdapter<Matrix>;
  using T = Adapter::Value;
  const auto lend = [&](const auto& use) {
    return Adapter::with_view(rows, [&](const CsrView<T>& view) { return use(view.arrays()); });
  };
  return Solver<T>(detail::mpi::make_untyped_solver(communicator, scalar_type_of<T>, lend, options));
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
