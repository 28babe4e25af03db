#include <memory>
#include <warpsolve/devices.hpp>
#include <warpsolve/solver.hpp>

#include "apps/cli/command.hpp"
#include "apps/cli/console.hpp"
#include "apps/report/report.hpp"
#include "io/file_reader.hpp"

namespace warpsolve::cli {
namespace {

struct Request {
  std::string matrix;
  Settings settings;
  bool json = false;
};

report::MatrixReport inspect(const Request& request) {
  detail::FileReader file(request.matrix, detail::Role::matrix);
  return with_scalar(request.settings.scalar_for({&file.header()}), [&]<class T>(T) {
    const CsrMatrix<T> matrix = file.read_matrix<T>(request.settings.solver.threads);
    return report::describe_matrix(file.header(), matrix, Solver<T>(matrix, request.settings.solver).setup());
  });
}

Exit run(const Request& request) {
  const auto render = [&](const auto& facts) {
    return request.json ? report::to_json(facts) : report::to_text(facts);
  };
  print_result(request.matrix.empty() ? render(find_devices()) : render(inspect(request)));
  return Exit::answer;
}

}  // namespace

Command info_command() {
  const auto request = std::make_shared<Request>();
  Command command{"info",
                  "Describe a matrix and its plan or, with no matrix, this machine's back ends",
                  "The options choose the plan, as they do for solve.",
                  {file_argument("A", "A Matrix Market, .npz or .npy file", request->matrix),
                   switch_argument("--json", "Print one JSON object", request->json)},
                  [request] { return run(*request); }};
  add_setup_options(command, request->settings);
  return command;
}

}  // namespace warpsolve::cli
