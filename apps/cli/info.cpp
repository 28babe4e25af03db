#include <memory>
#include <warpsolve/devices.hpp>
#include <warpsolve/solver.hpp>

#include "apps/cli/command.hpp"
#include "apps/cli/console.hpp"
#include "apps/cli/paths.hpp"
#include "apps/report/plots.hpp"
#include "apps/report/report.hpp"
#include "io/file_reader.hpp"
#include "io/output_file.hpp"
#include "kernels/core/errors.hpp"

namespace warpsolve::cli {
namespace {

struct Request {
  std::string matrix;
  std::string plot;
  Settings settings;
  bool json = false;
};

void check_plot(const Request& request) {
  if (request.matrix.empty()) detail::refuse("--plot needs a matrix: warpsolve info A --plot FILE.svg");
  check_no_clobber({{"--plot", request.plot}, {"--json", request.json ? "-" : ""}}, {{"A", request.matrix}});
  detail::check_output(request.plot, {".svg"});
}

report::MatrixReport inspect(const Request& request) {
  detail::FileReader file(request.matrix, detail::Role::matrix);
  return with_scalar(request.settings.scalar_for({&file.header()}), [&]<class T>(T) {
    const CsrMatrix<T> matrix = file.read_matrix<T>(request.settings.solver.threads);
    for (const std::string& warning : file.warnings()) print_message("warning", warning);
    const Setup setup = Solver<T>(matrix, request.settings.solver).setup();
    if (!request.plot.empty()) {
      detail::write_file(request.plot, report::sparsity_plot(matrix, short_name(request.matrix)));
    }
    return report::describe_matrix(file.header(), matrix, setup);
  });
}

Exit run(const Request& request) {
  if (!request.plot.empty()) check_plot(request);
  const auto render = [&](const auto& facts) {
    return request.json ? report::to_json(facts) : report::to_text(facts);
  };
  (goes_to_standard_output(request.plot) ? print_aside : print_result)(
      request.matrix.empty() ? render(find_devices()) : render(inspect(request)));
  return Exit::answer;
}

}  // namespace

Command info_command() {
  const auto request = std::make_shared<Request>();
  Command command{"info",
                  "Describe a matrix and its plan or, with no matrix, this machine's back ends",
                  "The options choose the plan, as they do for solve.",
                  {file_argument("A", "A Matrix Market, .npz or .npy file", request->matrix),
                   file_argument("--plot", "Draw the sparsity pattern in this .svg file", request->plot),
                   switch_argument("--json", "Print one JSON object", request->json)},
                  [request] { return run(*request); }};
  add_setup_options(command, request->settings);
  return command;
}

}  // namespace warpsolve::cli
