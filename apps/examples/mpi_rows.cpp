// Solves A x = A 1 with the rows of A split over the ranks: mpirun -n 4 mpi_rows A.mtx
#include <iostream>
#include <vector>
#include <warpsolve/mpi.hpp>

int main(int argc, char** argv) {
  int level = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
  int code = 2;
  try {
    using C = std::complex<double>;
    const auto rows = warpsolve::mpi::read_rows<C>(MPI_COMM_WORLD, argc > 1 ? argv[1] : "A.mtx");
    warpsolve::Solver solver = warpsolve::mpi::make_solver(MPI_COMM_WORLD, rows.matrix);
    std::vector<C> b(solver.local_rows());  // this rank's part
    std::vector<C> x(solver.cols(), 1);     // whole, and the same on every rank
    solver.multiply(x, b);
    const warpsolve::Summary summary = solver.solve(b, x);
    std::cout << to_string(summary.status) << " with rows from " << rows.first_row << '\n';
    code = summary.has_answer() ? 0 : 1;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
  }
  MPI_Finalize();
  return code;
}
