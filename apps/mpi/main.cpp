// warpsolve-mpi: `warpsolve solve`, with the rows split over the ranks.
#include <warpsolve/mpi.hpp>

#include "apps/cli/console.hpp"
#include "apps/cli/processes.hpp"
#include "apps/cli/program.hpp"
#include "kernels/mpi/communicator.hpp"

namespace warpsolve::cli {
namespace {

class World final : public Processes {
 public:
  detail::Ranks& ranks() override { return ranks_; }
  OwnRows read(ScalarType scalar, detail::FileReader& /*file*/, const std::string& path,
               int threads) override {
    return with_scalar(scalar, [&]<class T>(T) {
      auto [matrix, first] = mpi::read_rows<T>(MPI_COMM_WORLD, path, threads);
      return OwnRows{std::move(matrix), first};
    });
  }
  detail::UntypedSolver prepare(ScalarType scalar, const detail::CsrArrays& rows,
                                const SolverOptions& options) override {
    return detail::mpi::make_untyped_solver(
        MPI_COMM_WORLD, scalar, [&](const auto& use) { return use(rows); }, options);
  }

 private:
  detail::mpi::Communicator ranks_{MPI_COMM_WORLD};
};

Exit run(std::span<char*> arguments) {
  World world;
  if (world.ranks().index != 0) silence_console();
  Command command = solve_command(world);
  command.summary = "Minimise |A x - b| with the rows of A split over MPI ranks";
  command.epilogue =
      "The options, the report and the exit codes are those of 'warpsolve solve'. A is a plain .mtx file, "
      "and\n"
      "every rank must be able to open every input. The first rank writes the outputs. The square methods,\n"
      "sirt, mlem, --real, --prior, --smooth, --dampings and a chosen damping are refused. --threads is for "
      "each rank.\n\n"
      "Example:\n"
      "  mpirun -n 8 warpsolve-mpi A.mtx b.npy -o x.npy --damp 0.1";
  const Exit exit = run_program("warpsolve-mpi", {&command, 1}, arguments, world.ranks());
  // The launcher ends every rank once one exits with an error, and the first may still be printing.
  MPI_Barrier(MPI_COMM_WORLD);
  return exit;
}

}  // namespace
}  // namespace warpsolve::cli

int main(int argc, char** argv) {
  int level = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
  const warpsolve::cli::Exit exit = warpsolve::cli::run({argv, argv + argc});
  MPI_Finalize();
  return static_cast<int>(exit);
}
