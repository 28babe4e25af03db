#include <algorithm>
#include <cmath>
#include <memory>
#include <span>
#include <warpsolve/files.hpp>
#include <warpsolve/solver.hpp>
#include <warpsolve/verify.hpp>

#include "apps/cli/advice.hpp"
#include "apps/cli/command.hpp"
#include "apps/cli/console.hpp"
#include "apps/cli/paths.hpp"
#include "apps/cli/processes.hpp"
#include "apps/cli/watcher.hpp"
#include "apps/inputs/images.hpp"
#include "apps/inputs/solutions.hpp"
#include "apps/inputs/solve_inputs.hpp"
#include "apps/report/plots.hpp"
#include "apps/report/report.hpp"
#include "io/file_writer.hpp"
#include "io/output_file.hpp"
#include "kernels/core/errors.hpp"
#include "kernels/core/stopwatch.hpp"
#include "solver/driver/strategy.hpp"
#include "solver/options/terms.hpp"

namespace warpsolve::cli {
namespace {

using detail::FileReader;
using detail::refuse;
using detail::Role;

/// All but the matrix may be empty.
struct InputPaths {
  std::string matrix{};
  std::string rhs{};
  std::string start{};
  std::string weights{};
  std::string lower{};
  std::string upper{};
  std::string cones{};
  std::string near_null{};
  std::string prior{};
  std::string subsets{};
};

template <Scalar T>
struct Operands : inputs::Vectors<T> {
  CsrMatrix<T> a{};
};

struct Request {
  explicit Request(Processes& all) : processes(all), ranks(all.ranks()) {}

  Processes& processes;
  detail::Ranks& ranks;
  InputPaths inputs;
  ArrayFiles arrays;
  std::string output;
  std::string history;
  std::string plot;
  Settings settings;
  bool verify = false;
  bool json = false;
  bool quiet = false;
};

/// Refuses options that contradict each other or the files' presence. Opens nothing.
void check_combination(const InputPaths& paths, SolveOptions options, bool is_split) {
  // Stand-ins: only their presence matters here.
  static constexpr std::int64_t one_cone = 1;
  static constexpr std::int64_t first_subset = 0;
  const std::span<const double> unread;
  if (!paths.weights.empty()) options.weights = unread;
  if (!paths.lower.empty()) options.lower = unread;
  if (!paths.upper.empty()) options.upper = unread;
  if (!paths.cones.empty()) options.cones = {&one_cone, 1};
  if (!paths.near_null.empty()) options.near_null = unread;
  if (!paths.prior.empty()) options.prior = unread;
  if (!paths.subsets.empty()) options.row_subsets = {&first_subset, 1};
  options.validate();
  if (is_split) detail::require_splittable(options);
}

inputs::VectorFiles open_vectors(const InputPaths& paths, const FileReader& matrix,
                                 const SolveOptions& options) {
  const std::int64_t rows = matrix.header().rows;
  const std::int64_t cols = matrix.header().cols;
  inputs::check_grid(options, matrix.name(), cols);
  const auto open = [](const std::string& path, std::int64_t length) {
    return path.empty() ? std::nullopt : std::optional(FileReader(path, Role::vectors, length));
  };
  const auto open_like_x = [&](const std::string& path, Role role = Role::vectors) {
    return path.empty() ? std::nullopt : std::optional(inputs::open_on_grid(path, role, cols, options.shape));
  };
  return {.rhs = open(paths.rhs, rows),
          .start = open_like_x(paths.start),
          .weights = open(paths.weights, rows),
          .lower = open_like_x(paths.lower, Role::bounds),
          .upper = open_like_x(paths.upper, Role::bounds),
          .cones = open(paths.cones, cols),
          .near_null = open(paths.near_null, cols),
          .prior = open_like_x(paths.prior),
          .subsets = open(paths.subsets, rows)};
}

void check_paths(const Request& request) {
  const InputPaths& in = request.inputs;
  const NamedPath history{"--history", request.history};
  const NamedPath plot{"--plot", request.plot};
  std::vector<NamedPath> inputs{
      {"A", in.matrix},         {"B", in.rhs},         {"--weights", in.weights},     {"--lower", in.lower},
      {"--upper", in.upper},    {"--cones", in.cones}, {"--near-null", in.near_null}, {"--prior", in.prior},
      {"--subsets", in.subsets}};
  check_no_clobber({{"-o", request.output}, history, plot, {"--json", request.json ? "-" : ""}}, inputs);
  // -o may replace --x0: that is how a solve is continued in place.
  inputs.push_back({"--x0", in.start});
  check_no_clobber({history, plot}, inputs);
  check_one_standard_input(inputs);
  if (request.ranks.split) check_no_pipes(inputs);
  if (request.ranks.index != 0) return;
  if (!request.output.empty()) detail::check_vector_output(request.output);
  if (!request.history.empty()) detail::check_output(request.history, {".csv"});
  if (!request.plot.empty()) detail::check_output(request.plot, {".svg"});
}

/// Of each of the `count` columns, which every rank has read whole, keeps this one's rows.
template <class T>
void keep_own_rows(std::vector<T>& columns, std::size_t count, std::int64_t first, std::int64_t rows,
                   const char* argument, detail::Ranks& ranks) {
  if (!ranks.split) return;
  const std::string_view bytes(reinterpret_cast<const char*>(columns.data()), columns.size() * sizeof(T));
  if (!ranks.agree(std::hash<std::string_view>{}(bytes)))
    refuse("{} is not the same on every rank", argument);
  const std::size_t length = columns.size() / count;
  if (columns.empty()) return;
  std::vector<T> own(count * rows);
  for (std::size_t j = 0; j < count; ++j)
    std::copy_n(columns.data() + j * length + first, rows, own.data() + j * rows);
  columns = std::move(own);
}

template <class T>
std::vector<T> row_sums(Solver<T>& solver, detail::Ranks& ranks) {
  std::vector<T> b(solver.local_rows());
  const std::vector<T> ones(solver.cols(), T{1});
  ranks.check();
  solver.multiply(ones, b);
  if (!std::all_of(b.begin(), b.end(), [](T value) { return std::isfinite(std::abs(value)); })) {
    refuse("b = A*1 overflows {}: give a right-hand side", to_string(scalar_type_of<T>));
  }
  return b;
}

template <class T>
void save(const std::vector<T>& x, std::size_t count, const Request& request) {
  inputs::as_written(x, request.settings.solve, [&](auto values) {
    detail::write_columns(request.output, values, count, request.settings.solver.threads);
  });
}

/// Where x replaces its start vector, a column that diverged or broke down keeps that.
template <class T>
void save_in_place(std::vector<T> x, const std::vector<T>& start, report::SolveReport& result,
                   const Request& request) {
  const std::size_t count = result.columns.size();
  const std::size_t length = x.size() / count;
  std::size_t kept = 0;
  for (std::size_t j = 0; j < count; ++j) {
    Summary& summary = result.columns[j].summary;
    if (summary.status != Status::diverged && summary.status != Status::breakdown) continue;
    ++kept;
    std::copy_n(start.data() + j * length, length, x.data() + j * length);
    summary.warnings.push_back(request.output +
                               " still holds the start vector: name another output to get this iterate");
  }
  if (kept < count) save(x, count, request);
}

/// No signal ends the program between the first iteration and the last write.
template <class T>
void solve_and_save(Solver<T>& solver, const Operands<T>& operands, std::vector<T>& x,
                    const inputs::SolveInputs& in, SolveOptions options, const Request& request,
                    report::SolveReport& result) {
  const std::size_t count = in.solution_count();
  Interruption interruption;
  {
    ProgressBar bar(options, scalar_type_of<T>, count, !request.quiet);
    options.cancel = interruption.token();
    options.on_progress = [&](const Progress& progress) {
      interruption.poll();
      bar.update(progress);
    };
    request.ranks.check();
    const detail::Stopwatch solving;
    std::vector<Summary> summaries =
        solver.solve_many(columns(operands.b, in.count()), columns(x, count), options);
    result.solve_seconds = solving.seconds();
    for (std::size_t j = 0; j < count; ++j) {
      result.columns.push_back(report::describe_column<T>(
          std::move(summaries[j]), std::span(x).subspan(j * solver.cols(), solver.cols()), j, options));
    }
  }
  if (request.ranks.index != 0) return;
  if (would_replace(request.output, request.inputs.start)) {
    save_in_place(x, operands.start, result, request);
  } else if (!request.output.empty()) {
    save(x, count, request);
  }
  if (!request.history.empty()) report::write_history(request.history, result.columns);
  if (!request.plot.empty()) {
    detail::write_file(request.plot, report::convergence_plot(result, short_name(request.inputs.matrix)));
  }
}

/// Verification passes an x that is far from the direct solution if the conditioning allows that, but it
/// matters.
void warn_if_far(const Verification& verification, Summary& summary) {
  if (!summary.stopped_by) return;  // A fixed count claims no solution.
  for (const Check& check : verification.checks) {
    if (check.name != "direct" || check.verdict == Verdict::failed || check.figure.value_or(0) < 0.01)
      continue;
    summary.warnings.push_back(fmt::format(
        "x is {:.0f}% from a direct solution: on this matrix a small residual does not mean a small error",
        100 * *check.figure));
  }
}

template <class T>
void add_verification(const Operands<T>& operands, const std::vector<T>& x, std::size_t rhs_count,
                      const SolveOptions& options, detail::Ranks& ranks, report::SolveReport& result) {
  const std::size_t count = result.columns.size();
  std::vector<Summary> summaries;
  summaries.reserve(count);
  for (const report::ColumnReport& column : result.columns) summaries.push_back(column.summary);
  const auto view = [](const std::vector<T>& array, std::size_t width) {
    return detail::as_columns<const T>(columns(array, width));
  };
  detail::VerifyOperands vectors{.b = view(operands.b, rhs_count), .x = view(x, count), .ranks = &ranks};
  if (options.start_from_x) vectors.start = view(operands.start, count);
  const std::vector<Verification> found =
      detail::verify_operands(csr_view(operands.a), vectors, summaries, options);
  for (std::size_t j = 0; j < count; ++j) {
    result.columns[j].verification = found[j];
    warn_if_far(found[j], result.columns[j].summary);
  }
}

Exit present(const report::SolveReport& result, const SolveOptions& options, const Request& request) {
  if (request.json) {
    print_result(to_json(result));
  } else if (!request.quiet) {
    const bool stdout_is_taken = goes_to_standard_output(request.output) ||
                                 goes_to_standard_output(request.history) ||
                                 goes_to_standard_output(request.plot);
    (stdout_is_taken ? print_aside : print_result)(to_text(result));
  }
  const report::ColumnReport all = result.overall();
  for (const std::string& warning : all.summary.warnings) print_message("warning", warning);
  const std::string next = advice(result.worst_column().summary, options, request.output);
  if (!next.empty()) print_message("try", next);

  if (all.failed_verification()) {
    for (const Check& check : all.verification->checks) {
      if (check.verdict == Verdict::failed)
        print_message("verification failed", check.name + ": " + check.note);
    }
    print_message("try", "--precision double, or another --backend; do not trust this x");
  }
  return all.succeeded() ? Exit::answer : Exit::no_answer;
}

template <class T>
Exit solve_as(FileReader& matrix, inputs::SolveInputs& in, const Request& request) {
  SolveOptions options = request.settings.solve;
  Operands<T> operands;
  const detail::Stopwatch reading;
  const int threads = request.settings.solver.threads;
  request.ranks.check();
  OwnRows own = request.processes.read(scalar_type_of<T>, matrix, request.inputs.matrix, threads);
  operands.a = std::get<CsrMatrix<T>>(std::move(own.matrix));
  const std::int64_t own_rows = operands.a.rows;
  in.read(operands, options, threads);
  keep_own_rows(operands.b, in.count(), own.first, own_rows, "B", request.ranks);
  keep_own_rows(operands.weights, 1, own.first, own_rows, "--weights", request.ranks);
  if (options.weights.array()) options.weights = operands.weights;
  report::SolveReport result{.terms = report::terms_of(options),
                             .rhs_was_given = !request.inputs.rhs.empty(),
                             .conversions = in.conversions(scalar_type_of<T>),
                             .warnings = in.warnings(),
                             .read_seconds = reading.seconds()};
  result.warnings.insert(result.warnings.begin(), matrix.warnings().begin(), matrix.warnings().end());

  request.ranks.check();
  Solver<T> solver(
      request.processes.prepare(scalar_type_of<T>, csr_view(operands.a).arrays(), request.settings.solver));
  // No rank may leave its solver, whose end is collective, before the others know why.
  collectively(request.ranks, [&] {
    if (!request.verify) operands.a = {};
    if (!result.rhs_was_given) operands.b = row_sums(solver, request.ranks);
    std::vector<T> x = operands.start;
    x.resize(solver.cols() * in.solution_count());
    solve_and_save(solver, operands, x, in, options, request, result);
    if (request.verify) add_verification(operands, x, in.count(), options, request.ranks, result);
  });
  return present(result, options, request);
}

Exit run(Request& request) {
  InputPaths& paths = request.inputs;
  paths.weights = request.arrays["weights"];
  paths.lower = request.arrays["lower"];
  paths.upper = request.arrays["upper"];
  paths.subsets = request.arrays["subsets"];
  SolveOptions& options = request.settings.solve;
  options.spelling = Spelling::flag;
  options.start_from_x = !paths.start.empty();
  options.record_history = !request.history.empty() || !request.plot.empty();
  check_combination(paths, options, request.ranks.split);
  if (!request.ranks.agree((request.verify ? 1 : 0) + (paths.rhs.empty() ? 0 : 2)))
    refuse("only some ranks were given B or --verify");
  check_paths(request);

  FileReader matrix(paths.matrix, Role::matrix);
  inputs::SolveInputs in(matrix.name(), matrix.header(), open_vectors(paths, matrix, options), options);
  if (request.ranks.split && in.has_own_weights()) {
    refuse(
        "--weights with a column for each right-hand side does not run over MPI: solve them one at a time");
  }
  const auto each = static_cast<double>(options.iterations.value_or(options.max_iterations));
  request.settings.solver.expected_iterations =
      static_cast<std::int64_t>(std::min(each * in.count(), 0x1p53));
  const ScalarType scalar = in.scalar(request.settings);
  return with_scalar(scalar, [&]<class T>(T) { return solve_as<T>(matrix, in, request); });
}

}  // namespace

Command solve_command(Processes& processes) {
  const auto request = std::make_shared<Request>(processes);
  Command command{
      "solve",
      "Minimise |A x - b| for a sparse matrix of any shape",
      "With r = b - A x, and D the differences between neighbours on the grid --shape, the objective is\n"
      "sum(weights |r|^2) / 2 + damp^2 |x - prior|^2 / 2 + smooth^2 |D x|^2 / 2 + l1 sum(|x|) + tv sum(|D "
      "x|).\n"
      "Files are Matrix Market, .npz, .npy or, for vectors, plain columns; - is standard input or output.\n"
      "Ctrl-C stops the iteration and keeps the current x.\n\n"
      "Exit codes: 0 an answer; 1 no answer yet, or a failed verification; 2 bad usage or input;\n"
      "3 the device, memory or disk failed.\n\n"
      "Examples:\n"
      "  warpsolve solve A.mtx b.mtx -o x.mtx --verify\n"
      "  warpsolve solve A.npz b.npy --weights sirt --lower 0 --noise 0.05 -o x.npy\n"
      "  warpsolve solve A.npz b.npy --shape 192,192 --tv 0.1 --real --lower 0 -o x.npy\n"
      "  warpsolve solve A.mtx b.mtx --precision single --momentum 0.5 --iterations 100 --json",
      {file_argument("A", "The matrix", request->inputs.matrix, true),
       file_argument("B", "The right-hand side, or several as columns (A*1 if left out)",
                     request->inputs.rhs),
       file_argument("-o,--output",
                     "Write x, a column for each of B's, or each damping: .mtx, .npy, .npz, .txt or .csv",
                     request->output)},
      [request] { return run(*request); }};
  add_setup_options(command, request->settings);
  add_solve_options(command, request->settings, request->arrays);
  command.arguments.insert(
      command.arguments.end(),
      {file_argument("--cones", "Keep a real x in second-order cones of these sizes, end to end",
                     request->inputs.cones),
       file_argument("--near-null",
                     "Columns that A nearly annihilates, such as rigid-body modes, for amg to keep",
                     request->inputs.near_null),
       file_argument("--prior",
                     "What damping pulls x towards: a vector or an image, or one for each column of B",
                     request->inputs.prior),
       file_argument("--x0",
                     "Start from this vector or image, or from one for each column of B, rather than zero",
                     request->inputs.start),
       switch_argument("--verify", "Check the result independently, with Eigen in double precision",
                       request->verify),
       file_argument("--history", "Write each iteration's residual norms to this .csv file",
                     request->history),
       file_argument("--plot", "Draw those norms in this .svg file", request->plot),
       switch_argument("--json", "Print the report as one JSON object", request->json),
       switch_argument("--quiet", "No progress bar and no summary; warnings remain", request->quiet)});
  return command;
}

}  // namespace warpsolve::cli
