#include <fmt/format.h>

#include <memory>
#include <warpsolve/files.hpp>

#include "apps/cli/command.hpp"
#include "apps/cli/console.hpp"
#include "apps/cli/paths.hpp"
#include "apps/workloads/workloads.hpp"
#include "io/file_writer.hpp"

namespace warpsolve::cli {
namespace {

struct Request {
  std::string workload;
  std::string matrix;
  std::string rhs;
  double scale = 1;
};

template <class T>
std::string generate_as(const workloads::Workload& workload, const Request& request) {
  const CsrMatrix<T> a = workloads::build<T>(workload);
  write_matrix(request.matrix, a);
  if (!request.rhs.empty()) write_vector(request.rhs, workloads::right_hand_side<T>(a.rows));
  return fmt::format("{}: {} x {}, {} entries, {}\n", workload.name, a.rows, a.cols, a.nnz(),
                     to_string(workload.scalar));
}

Exit run(const Request& request) {
  const workloads::Workload workload = workloads::find(request.workload, request.scale);
  check_no_clobber({{"-o", request.matrix}, {"--rhs", request.rhs}});
  detail::check_matrix_output(request.matrix);
  if (!request.rhs.empty()) detail::check_vector_output(request.rhs);
  const std::string summary =
      with_scalar(workload.scalar, [&]<class T>(T) { return generate_as<T>(workload, request); });
  const bool stdout_is_taken =
      goes_to_standard_output(request.matrix) || goes_to_standard_output(request.rhs);
  (stdout_is_taken ? print_aside : print_result)(summary);
  return Exit::answer;
}

std::string list_workloads() {
  std::string text = "Workloads at scale 1:\n";
  for (const auto& set : {workloads::standard_set(), workloads::second_set()}) {
    for (const workloads::Workload& workload : set) {
      const workloads::Shape shape = workloads::shape_of(workload.family);
      text += fmt::format("  {:<14}{:>9} x {:<9} about {:.3g} million entries, {}\n", workload.name,
                          shape.rows, shape.cols, shape.expected_entries / 1e6, to_string(workload.scalar));
    }
  }
  return text + "\nExample:\n  warpsolve generate mri --scale 0.01 -o A.mtx --rhs b.mtx";
}

}  // namespace

Command generate_command() {
  const auto request = std::make_shared<Request>();
  return {
      "generate",
      "Write one of the benchmark's matrices, the same on every run",
      list_workloads(),
      {{"WORKLOAD", "NAME", "One of the names below",
        [request](const std::string& text) { request->workload = text; }, true},
       file_argument("-o,--output", "Write A to this .mtx, .npz or (dense) .npy file", request->matrix, true),
       file_argument("--rhs", "Also write a right-hand side", request->rhs),
       {"--scale", "S", "Multiply the number of entries by about S (1)",
        [request](const std::string& text) { request->scale = detail::parse_number(text); }}},
      [request] { return run(*request); }};
}

}  // namespace warpsolve::cli
