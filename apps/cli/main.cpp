#include <array>

#include "apps/cli/processes.hpp"
#include "apps/cli/program.hpp"

namespace warpsolve::cli {
namespace {

class Alone final : public Processes {
 public:
  detail::Ranks& ranks() override { return detail::lone_rank(); }
  OwnRows read(ScalarType scalar, detail::FileReader& file, const std::string& /*path*/,
               int threads) override {
    return with_scalar(scalar, [&]<class T>(T) { return OwnRows{file.read_matrix<T>(threads)}; });
  }
  detail::UntypedSolver prepare(ScalarType scalar, const detail::CsrArrays& rows,
                                const SolverOptions& options) override {
    return {scalar, rows, options};
  }
};

}  // namespace
}  // namespace warpsolve::cli

int main(int argc, char** argv) {
  using namespace warpsolve::cli;
  Alone alone;
  const std::array commands{solve_command(alone), info_command(),    generate_command(),
                            convert_command(),    barrier_command(), serve_command()};
  return static_cast<int>(run_program("warpsolve", commands, {argv, argv + argc}, alone.ranks()));
}
