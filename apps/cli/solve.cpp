#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <warpsolve/files.hpp>
#include <warpsolve/solver.hpp>
#include <warpsolve/verify.hpp>

#include "apps/cli/advice.hpp"
#include "apps/cli/command.hpp"
#include "apps/cli/console.hpp"
#include "apps/cli/paths.hpp"
#include "apps/cli/watcher.hpp"
#include "apps/report/report.hpp"
#include "io/file_reader.hpp"
#include "io/output_file.hpp"
#include "kernels/core/errors.hpp"
#include "solver/stopwatch.hpp"

namespace warpsolve::cli {
namespace {

using detail::FileReader;
using detail::refuse;

struct Request {
  std::string matrix;
  std::string rhs;
  std::string start;
  std::string output;
  std::string history;
  detail::Settings settings;
  bool verify = false;
  bool json = false;
  bool quiet = false;
};

/// The input files with only their headers read, which settle the scalar type and most mistakes.
struct Inputs {
  FileReader matrix;
  std::optional<FileReader> rhs{};
  std::optional<FileReader> start{};
};

bool is_complex(const FileReader& file) { return file.header().field == detail::Field::complex; }
bool is_complex(const Inputs& in) { return is_complex(in.matrix) || (in.rhs && is_complex(*in.rhs)); }

void check_paths(const Request& request) {
  const NamedPath a{"A", request.matrix};
  const NamedPath b{"B", request.rhs};
  const NamedPath start{"--x0", request.start};
  const NamedPath history{"--history", request.history};
  check_one_standard_input({a, b, start});
  // -o may replace --x0: that is how a solve is continued in place.
  check_no_clobber({{"-o", request.output}, history, {"--json", request.json ? "-" : ""}}, {a, b});
  check_no_clobber({history}, {start});
  if (!request.output.empty()) detail::check_matrix_output(request.output);
  if (!request.history.empty()) detail::check_output(request.history, ".csv");
}

void check_length(const FileReader& vector, const FileReader& matrix, std::int64_t length,
                  const char* sides) {
  const detail::FileHeader& header = vector.header();
  if (header.is_vector() && header.vector_length() == length) return;
  if (header.rows == length && header.cols > 1) {
    if (matrix.header().is_vector())
      refuse("{} is a vector and {} a matrix: give the matrix first", matrix.name(), vector.name());
    refuse("{} has {} columns; warpsolve solves one problem at a time, so give one column", vector.name(),
           header.cols);
  }
  refuse("{} is {} x {}, but {} has {} {}, so it must be a vector of {}", vector.name(), header.rows,
         header.cols, matrix.name(), length, sides, length);
}

Inputs open_inputs(const Request& request) {
  Inputs in{FileReader(request.matrix)};
  const detail::FileHeader& shape = in.matrix.header();
  if (!request.rhs.empty()) check_length(in.rhs.emplace(request.rhs), in.matrix, shape.rows, "rows");
  if (!request.start.empty()) check_length(in.start.emplace(request.start), in.matrix, shape.cols, "columns");
  if (in.start && is_complex(*in.start) && !is_complex(in)) {
    refuse("the start vector {} is complex, but the problem is real", in.start->name());
  }
  return in;
}

std::vector<std::string> promoted_operands(const Inputs& in) {
  std::vector<std::string> names;
  if (!is_complex(in)) return names;
  if (!is_complex(in.matrix)) names.emplace_back("A");
  if (in.rhs && !is_complex(*in.rhs)) names.emplace_back("b");
  if (in.start && !is_complex(*in.start)) names.emplace_back("x0");
  return names;
}

template <class T>
std::vector<T> row_sums(Solver<T>& solver) {
  std::vector<T> b(solver.rows());
  solver.multiply(std::vector<T>(solver.cols(), T{1}), b);
  if (!std::all_of(b.begin(), b.end(), [](T value) { return std::isfinite(std::abs(value)); })) {
    refuse("b = A*1 overflows {}: give a right-hand side", to_string(scalar_type_of<T>));
  }
  return b;
}

/// No signal ends the program between the first iteration and the last write.
template <class T>
Summary solve_and_save(Solver<T>& solver, const std::vector<T>& b, std::vector<T>& x,
                       const Request& request) {
  Interruption interruption;
  Summary summary;
  {
    SolveOptions options = request.settings.solve;
    ProgressBar bar(options, !request.quiet);
    options.cancel = interruption.token();
    options.on_progress = [&](const Progress& progress) {
      interruption.poll();
      bar.update(progress);
    };
    summary = solver.solve(b, x, options);
  }
  if (summary.status == Status::diverged && is_same_file(request.output, request.start)) {
    summary.warnings.push_back(request.output +
                               " still holds the start vector, which is better than this iterate");
  } else if (!request.output.empty()) {
    write_vector(request.output, x, request.settings.solver.threads);
  }
  if (!request.history.empty()) report::write_history(request.history, summary.history);
  return summary;
}

/// Verification passes an x that is far from the direct solution if the conditioning allows that, but it
/// matters.
void warn_if_far(const Verification& verification, Summary& summary) {
  if (!summary.stopped_by) return;  // A fixed count claims no solution.
  for (const Check& check : verification.checks) {
    if (check.name != "direct" || check.verdict == Verdict::failed || check.figure.value_or(0) < 0.01)
      continue;
    summary.warnings.push_back(fmt::format(
        "x is {:.3g}% from a direct solution: on this matrix a small residual does not mean a small error",
        100 * *check.figure));
  }
}

template <class T>
report::SolveReport solve_as(Inputs& in, const Request& request) {
  const auto& [solver_options, options, single] = request.settings;
  const int threads = solver_options.threads;
  report::SolveReport result{.rhs_was_given = in.rhs.has_value(), .promoted = promoted_operands(in)};

  const detail::Stopwatch reading;
  CsrMatrix<T> a = in.matrix.read_matrix<T>(threads);
  std::vector<T> b = in.rhs ? in.rhs->read_vector<T>(threads, a.rows) : std::vector<T>{};
  const std::vector<T> start = in.start ? in.start->read_vector<T>(threads, a.cols) : std::vector<T>{};
  result.read_seconds = reading.seconds();

  Solver<T> solver(a, solver_options);
  if (!request.verify) a = {};
  if (!in.rhs) b = row_sums(solver);
  std::vector<T> x = in.start ? start : std::vector<T>(solver.cols());
  result.summary = solve_and_save(solver, b, x, request);
  if (request.verify) {
    result.verification =
        in.start ? verify(a, b, x, result.summary, options, start) : verify(a, b, x, result.summary, options);
    warn_if_far(*result.verification, result.summary);
  }
  return result;
}

Exit present(const report::SolveReport& result, const Request& request) {
  if (request.json) {
    print_result(to_json(result));
  } else if (!request.quiet) {
    const bool stdout_is_taken =
        goes_to_standard_output(request.output) || goes_to_standard_output(request.history);
    (stdout_is_taken ? print_aside : print_result)(to_text(result));
  }
  for (const std::string& warning : result.summary.warnings) print_message("warning", warning);
  const std::string next = advice(result.summary, request.settings.solve, request.output);
  if (!next.empty()) print_message("try", next);

  if (result.failed_verification()) {
    for (const Check& check : result.verification->checks) {
      if (check.verdict == Verdict::failed)
        print_message("verification failed", check.name + ": " + check.note);
    }
    print_message("try", "--precision double, or another --backend; do not trust this x");
  }
  return result.succeeded() ? Exit::answer : Exit::no_answer;
}

Exit run(Request& request) {
  detail::Settings& settings = request.settings;
  settings.solver.expected_iterations = settings.solve.iterations.value_or(settings.solve.max_iterations);
  settings.solve.start_from_x = !request.start.empty();
  settings.solve.record_history = !request.history.empty();
  check_paths(request);
  Inputs in = open_inputs(request);
  const ScalarType scalar = scalar_type(is_complex(in), settings.single_precision);
  return present(with_scalar(scalar, [&]<class T>(T) { return solve_as<T>(in, request); }), request);
}

}  // namespace

Command solve_command() {
  const auto request = std::make_shared<Request>();
  Command command{
      "solve",
      "Minimise |A x - b| for a sparse matrix of any shape",
      "Files are Matrix Market, plain or gzipped; - is standard input or output. r is b - A x.\n"
      "Ctrl-C stops the iteration and keeps the current x.\n\n"
      "Exit codes: 0 an answer; 1 no answer yet, or a failed verification; 2 bad usage or input;\n"
      "3 the device, memory or disk failed.\n\n"
      "Examples:\n"
      "  warpsolve solve A.mtx b.mtx -o x.mtx --verify\n"
      "  warpsolve solve A.mtx b.mtx --precision single --momentum 0.5 --iterations 100 --json",
      {file_argument("A", "The matrix", request->matrix, true),
       file_argument("B", "The right-hand side, a vector (A*1 if left out)", request->rhs),
       file_argument("-o,--output", "Write x to this .mtx or .mtx.gz file", request->output)},
      [request] { return run(*request); }};
  add_options(command, detail::setup_options(), request->settings);
  add_options(command, detail::solve_options(), request->settings);
  command.arguments.insert(
      command.arguments.end(),
      {file_argument("--x0", "Start from this vector rather than zero", request->start),
       switch_argument("--verify", "Check the result independently, with Eigen in double precision",
                       request->verify),
       file_argument("--history", "Write each iteration's residual norms to this .csv file",
                     request->history),
       switch_argument("--json", "Print the report as one JSON object", request->json),
       switch_argument("--quiet", "No progress bar and no summary; warnings remain", request->quiet)});
  return command;
}

}  // namespace warpsolve::cli
