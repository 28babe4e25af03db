#include "solver/options/table.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "kernels/core/errors.hpp"
#include "solver/options/terms.hpp"

namespace warpsolve::detail {
namespace {

using Text = std::string_view;

std::optional<double> as_number_or_infinity(Text text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double value = 0;
  const auto [end, error] =
      std::from_chars(std::to_address(text.begin()), std::to_address(text.end()), value);
  if (error != std::errc{} || end != std::to_address(text.end()) || std::isnan(value)) return std::nullopt;
  return value;
}

std::optional<double> as_number(Text text) {
  const std::optional<double> value = as_number_or_infinity(text);
  return value && std::isfinite(*value) ? value : std::nullopt;
}

Bound parse_bound(Text text) {
  const std::optional<double> value = as_number_or_infinity(text);
  if (!value) refuse("'{}' is not a number", text);
  return *value;
}

/// Also takes 1e6. Below 2^53 a double holds every whole number.
template <class Integer>
Integer parse_count(Text text) {
  const double value = parse_number(text);
  if (value != std::floor(value)) refuse("'{}' is not a whole number", text);
  if (std::abs(value) > std::min(static_cast<double>(std::numeric_limits<Integer>::max()), 0x1p53 - 1)) {
    refuse("'{}' is out of range", text);
  }
  return static_cast<Integer>(value);
}

std::optional<double> parse_number_or(Text word, Text text) {
  if (text == word) return std::nullopt;
  const std::optional<double> value = as_number(text);
  if (!value) refuse("'{}' is neither '{}' nor a finite number", text, word);
  return value;
}

/// With commas between its items.
template <class Parse>
auto parse_list(Text text, Parse parse) {
  std::vector<decltype(parse(text))> items;
  for (std::size_t first = 0; first <= text.size();) {
    const std::size_t comma = std::min(text.find(',', first), text.size());
    items.push_back(parse(text.substr(first, comma - first)));
    first = comma + 1;
  }
  return items;
}

void assign_damp(Text text, Settings& s) {
  const std::optional<double> value = as_number(text);
  s.solve.damp = value.value_or(0);
  s.solve.damp_rule = text == "gcv"           ? DampingRule::gcv
                      : text == "discrepancy" ? DampingRule::discrepancy
                                              : DampingRule::given;
  if (!value && s.solve.damp_rule == DampingRule::given)
    refuse("'{}' is not a finite number, 'discrepancy' or 'gcv'", text);
}

/// Returns whether the text is `yes`.
bool parse_either(Text yes, Text no, Text text) {
  if (text != yes && text != no) refuse("'{}' is neither '{}' nor '{}'", text, yes, no);
  return text == yes;
}

template <class Choice>
Choice parse_choice(const std::vector<Choice>& choices, Text text) {
  std::string names;
  for (const Choice choice : choices) {
    if (text == to_string(choice)) return choice;
    names += fmt::format("{}{}", names.empty() ? "" : ", ", to_string(choice));
  }
  refuse("'{}' is not one of {}", text, names);
}

std::vector<Method> all_methods() {
  std::vector<Method> all{Method::automatic};
  for (const MethodTraits& traits : method_table) all.push_back(traits.method);
  return all;
}

/// Their names, with bars between them, and a null.
constexpr auto method_hint = [] {
  std::array<char, 256> text{};
  auto* end = std::ranges::copy(automatic_traits.name, text.data()).out;
  for (const MethodTraits& traits : method_table) {
    *end = '|';
    end = std::ranges::copy(traits.name, end + 1).out;
  }
  return text;
}();

constexpr std::array setup_table{
    Option{"backend", "auto|cpu|cusparse|cuda",
           "Where to compute. auto takes a GPU if there is one and the matrix repays starting it",
           [](Text text, Settings& s) {
             s.solver.backend = parse_choice<Backend>(
                 {Backend::automatic, Backend::cpu, Backend::cusparse, Backend::cuda}, text);
           }},
    Option{"precision", "single|double", "The working precision (double)",
           [](Text text, Settings& s) { s.single_precision = parse_either("single", "double", text); }},
    Option{"threads", "N", "CPU threads (one for each core)",
           [](Text text, Settings& s) { s.solver.threads = parse_count<int>(text); }},
    Option{"deterministic", "", "The same bits on every run, for a given device, thread count and build",
           [](Text text, Settings& s) { s.solver.deterministic = parse_either("true", "false", text); }},
};

constexpr std::array solve_table{
    Option{"method", method_hint.data(),
           "auto, the default, is landweber with a step, momentum, fixed count, l1, tv or constraint, and "
           "otherwise "
           "suits the matrix. The report names the choice",
           [](Text text, Settings& s) { s.solve.method = parse_choice(all_methods(), text); }},
    Option{"tol", "T",
           "Stop when |r| <= T |b| or |A^H r| <= T |A| |r| (1e-10 in double and 1e-5 in single; with tv, "
           "1e-7 and 1e-4)",
           [](Text text, Settings& s) { s.solve.tolerance = parse_number(text); }},
    Option{"max-iterations", "N", "Give up after N iterations (100000)",
           [](Text text, Settings& s) { s.solve.max_iterations = parse_count<std::int64_t>(text); }},
    Option{"iterations", "N",
           "Run N iterations, whatever the tolerance and the iteration limit. All methods but landweber "
           "still stop at rounding level",
           [](Text text, Settings& s) { s.solve.iterations = parse_count<std::int64_t>(text); }},
    Option{"time-limit", "SECONDS", "Give up after this much solving time",
           [](Text text, Settings& s) { s.solve.time_limit = parse_number(text); }},
    Option{"step", "auto|W", "Landweber's step. auto, the default, is safely below 1 / |A|^2",
           [](Text text, Settings& s) { s.solve.step = parse_number_or("auto", text); }},
    Option{"momentum", "nesterov|BETA",
           "Nesterov's with restarts, the default, or a constant in [0, 1); 0 is plain Landweber",
           [](Text text, Settings& s) { s.solve.momentum = parse_number_or("nesterov", text); }},
    Option{"damp", "D|discrepancy|gcv",
           "Add D^2 |x - prior|^2 / 2 to the objective. discrepancy chooses the D that makes |r| equal the "
           "noise, and gcv chooses by weighted cross-validation",
           assign_damp},
    Option{"dampings", "D,D,...",
           "One damping for each right-hand side or, if there is one, an x for each from one Krylov run",
           [](Text text, Settings& s) { s.solve.dampings = parse_list(text, parse_number); }},
    Option{
        "weights", "sirt|rows",
        "A weight for each row's squared residual. sirt is 1 / (the sum of the row's magnitudes), and rows "
        "is 1 / (its squared norm)",
        [](Text text, Settings& s) {
          if (text != "sirt" && text != "rows") refuse("'{}' is not 'sirt' or 'rows'", text);
          s.solve.weights = text == "sirt" ? Weights(sirt) : Weights(row_norms);
        },
        true},
    Option{"l1", "L", "Add L times the sum of the magnitudes of x, which makes x sparse",
           [](Text text, Settings& s) { s.solve.l1 = parse_number(text); }},
    Option{"shape", "N,N,...", "The grid that x lies on: one to four axes, the last varying fastest",
           [](Text text, Settings& s) { s.solve.shape = parse_list(text, parse_count<std::int64_t>); }},
    Option{"tv", "L", "Add L times the total variation of x on that grid, which keeps edges sharp",
           [](Text text, Settings& s) { s.solve.tv = parse_number(text); }},
    Option{"smooth", "L", "Add L^2 / 2 times the squared differences between neighbours on that grid",
           [](Text text, Settings& s) { s.solve.smooth = parse_number(text); }},
    Option{"real", "", "x is real although A or b is complex, and may then have bounds",
           [](Text text, Settings& s) { s.solve.real = parse_either("true", "false", text); }},
    Option{"lower", "V", "Keep a real x at or above this; -inf is no bound",
           [](Text text, Settings& s) { s.solve.lower = parse_bound(text); }, true},
    Option{"upper", "V", "Keep a real x at or below this; inf is no bound",
           [](Text text, Settings& s) { s.solve.upper = parse_bound(text); }, true},
    Option{
        "noise", "NORM",
        "Stop once |r| is down to this norm of the noise in b, weighted as r is. A list with commas has one "
        "for each right-hand side",
        [](Text text, Settings& s) {
          s.solve.noises = parse_list(text, parse_number);
          s.solve.noise.reset();
          if (s.solve.noises.size() == 1) s.solve.noise = std::exchange(s.solve.noises, {})[0];
        }},
    Option{
        "precondition", "auto|none|diagonal|block|amg|ilu",
        "auto, the default under the method auto, equilibrates, and turns to amg or ilu where that repays. "
        "diagonal is Jacobi for the square methods and scales the columns otherwise; block is block Jacobi; "
        "amg is algebraic multigrid; ilu is triangular factors, complete where the fill allows. The "
        "objective stays the same",
        [](Text text, Settings& s) {
          s.solve.precondition = parse_choice<Preconditioner>(
              {Preconditioner::automatic, Preconditioner::none, Preconditioner::diagonal,
               Preconditioner::block, Preconditioner::amg, Preconditioner::ilu},
              text);
        }},
    Option{"solution", "least-norm|any",
           "Which x is wanted where many fit equally well. any is quicker, and a preconditioner or a square "
           "method that you name implies it",
           [](Text text, Settings& s) {
             s.solve.solution =
                 parse_choice<SolutionKind>({SolutionKind::least_norm, SolutionKind::any}, text);
           }},
    Option{"block-size", "N",
           "Unknowns to a node, for the block and amg preconditioners (found from the matrix's pattern)",
           [](Text text, Settings& s) { s.solve.block_size = parse_count<int>(text); }},
    Option{"restart", "M", "Iterations between the restarts of gmres (30)",
           [](Text text, Settings& s) { s.solve.restart = parse_count<int>(text); }},
    Option{
        "subsets", "N",
        "Ordered subsets of the rows, for sirt and mlem. Runs of neighbouring rows are dealt to them in turn",
        [](Text text, Settings& s) { s.solve.subsets = parse_count<int>(text); }, true},
};

constexpr std::array library_table{
    Option{"device", "N", "The CUDA device's number",
           [](Text text, Settings& s) { s.solver.device = parse_count<int>(text); }},
    Option{"expected-iterations", "N", "Iterations over the solver's whole life (300)",
           [](Text text, Settings& s) { s.solver.expected_iterations = parse_count<std::int64_t>(text); }},
    Option{"device-memory-limit", "BYTES", "The most device memory that set-up may take",
           [](Text text, Settings& s) {
             const auto bytes = parse_count<std::int64_t>(text);
             if (bytes < 0) refuse("'{}' is negative", text);
             s.solver.device_memory_limit = bytes;
           }},
    Option{"check-operator", "", "Spend a few products on an operator's scale, adjoint and symmetry (true)",
           [](Text text, Settings& s) { s.solver.check_operator = parse_either("true", "false", text); }},
    Option{"start-from-x", "", "Start from the contents of x rather than from zero",
           [](Text text, Settings& s) { s.solve.start_from_x = parse_either("true", "false", text); }},
    Option{"history", "", "Keep each iteration's norms",
           [](Text text, Settings& s) { s.solve.record_history = parse_either("true", "false", text); }},
    Option{"iterate-every", "N", "Report progress every N iterations, with the iterate in x",
           [](Text text, Settings& s) { s.solve.iterate_every = parse_count<std::int64_t>(text); }},
};

}  // namespace

bool Option::recognises(std::string_view text) const {
  try {
    Settings scratch;
    assign(text, scratch);
    return true;
  } catch (const Error&) {
    return false;
  }
}

void Option::set(std::string_view text, Settings& settings) const {
  // Beside only some of the others, a sound combination could look senseless.
  Settings alone;
  assign(text, alone);
  alone.solver.validate();
  check_ranges(alone.solve);
  assign(text, settings);
}

std::span<const Option> setup_options() { return setup_table; }
std::span<const Option> solve_options() { return solve_table; }
std::span<const Option> library_options() { return library_table; }

double parse_number(std::string_view text) {
  const std::optional<double> value = as_number(text);
  if (!value) refuse("'{}' is not a finite number", text);
  return *value;
}

}  // namespace warpsolve::detail
