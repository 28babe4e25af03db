#include <algorithm>
#include <cmath>
#include <memory>
#include <warpsolve/cones.hpp>
#include <warpsolve/files.hpp>

#include "apps/cli/command.hpp"
#include "apps/cli/console.hpp"
#include "apps/cli/paths.hpp"
#include "apps/inputs/cone_sizes.hpp"
#include "apps/report/report.hpp"
#include "io/file_reader.hpp"
#include "io/file_writer.hpp"
#include "kernels/core/errors.hpp"

namespace warpsolve::cli {
namespace {

using detail::FileReader;
using detail::refuse;

struct Request {
  std::string point;
  std::string sizes;
  std::optional<std::int64_t> common_size;
  std::string direction;
  std::string values;
  std::string gradient;
  std::string convention = "log";
  Settings settings;
  bool json = false;
};

void check_usage(const Request& request) {
  if (request.sizes.empty() != request.common_size.has_value())
    refuse("give either --cone-size M or --cones FILE");
  const NamedPath x{"X", request.point};
  const NamedPath sizes{"--cones", request.sizes};
  const NamedPath direction{"--direction", request.direction};
  check_one_standard_input({x, sizes, direction});
  check_no_clobber(
      {{"-o", request.values}, {"--gradient", request.gradient}, {"--json", request.json ? "-" : ""}},
      {x, sizes, direction});
  if (!request.values.empty()) detail::check_vector_output(request.values);
  if (!request.gradient.empty()) detail::check_vector_output(request.gradient);
}

template <class T>
std::vector<T> read_real_vector(FileReader& file, int threads, std::int64_t expected_length = 0) {
  if (file.header().field == detail::Field::complex) refuse("{} is complex, but cones are real", file.name());
  return file.read_vector<T>(threads, expected_length);
}

template <class T>
Cones<T> make_cones(const Request& request, const std::string& vector_name, std::int64_t length) {
  const ConeOptions options{
      .backend = request.settings.solver.backend,
      .convention = request.convention == "log" ? BarrierConvention::log : BarrierConvention::half_log,
      .threads = request.settings.solver.threads};
  if (!request.common_size)
    return Cones<T>(inputs::read_cone_sizes(detail::FileReader(request.sizes), vector_name, length), options);
  if (length % *request.common_size != 0) {
    refuse("{} has {} elements, which is not a multiple of the cone size, {}", vector_name, length,
           *request.common_size);
  }
  return Cones<T>::uniform(length / *request.common_size, *request.common_size, options);
}

template <class T>
report::BarrierReport evaluate(FileReader& file, std::optional<FileReader>& direction,
                               const Request& request) {
  const int threads = request.settings.solver.threads;
  const std::vector<T> x = read_real_vector<T>(file, threads);
  Cones<T> cones = make_cones<T>(request, file.name(), std::ssize(x));
  report::BarrierReport result{.cones = cones.count(),
                               .length = cones.length(),
                               .scalar = scalar_type_of<T>,
                               .convention = request.convention,
                               .backend = cones.backend(),
                               .device = cones.device_name(),
                               .margin = cones.margin(x)};
  if (direction) {
    const std::vector<T> d = read_real_vector<T>(*direction, threads, cones.length());
    if (d.size() != x.size())
      refuse("{} has {} elements, but {} has {}", direction->name(), d.size(), file.name(), x.size());
    result.max_step = cones.max_step(x, d);
    // In JSON it would pass for an unbounded step.
    if (std::isnan(*result.max_step))
      refuse("{} is so large that its norm overflows: scale it down", direction->name());
  }

  std::vector<T> values;
  std::vector<T> gradient;
  typename Cones<T>::BarrierOutputs outputs;
  if (!request.values.empty()) outputs.values = values = std::vector<T>(cones.count());
  if (!request.gradient.empty()) outputs.gradient = gradient = std::vector<T>(cones.length());
  result.barrier = cones.barrier(x, outputs);
  if (outputs.values)
    detail::write_columns<T>(request.values, values, 1, threads, detail::NonFinite::written);
  if (outputs.gradient)
    detail::write_columns<T>(request.gradient, gradient, 1, threads, detail::NonFinite::written);
  if (std::ranges::any_of(gradient, [](T element) { return std::isinf(element); })) {
    print_message("warning", fmt::format("the gradient overflows {}, and is written with inf",
                                         to_string(result.scalar)));
  }
  return result;
}

Exit run(const Request& request) {
  check_usage(request);
  FileReader x(request.point);
  std::optional<FileReader> direction;
  if (!request.direction.empty()) direction.emplace(request.direction);
  const ScalarType scalar =
      request.settings.scalar_for({&x.header(), &(direction ? *direction : x).header()});
  const report::BarrierReport result = scalar == ScalarType::float32
                                           ? evaluate<float>(x, direction, request)
                                           : evaluate<double>(x, direction, request);
  const bool stdout_is_taken =
      goes_to_standard_output(request.values) || goes_to_standard_output(request.gradient);
  (stdout_is_taken ? print_aside : print_result)(request.json ? to_json(result) : to_text(result));
  if (result.barrier.outside > 0) {
    print_message(
        "warning",
        fmt::format("x is not strictly inside {} of the {} cones; the first is cone {}, counting from 0. "
                    "There the barrier is inf and its gradient nan",
                    result.barrier.outside, result.cones, result.barrier.first_outside));
  }
  return Exit::answer;
}

}  // namespace

Command barrier_command() {
  const auto request = std::make_shared<Request>();
  const auto set_size = [request](const std::string& text) {
    const double size = detail::parse_number(text);
    if (!inputs::is_cone_size(size)) refuse("'{}' is not a cone size: give a whole number, 1 or more", text);
    request->common_size = static_cast<std::int64_t>(size);
  };
  const auto set_convention = [request](const std::string& text) {
    if (text != "log" && text != "half-log") refuse("'{}' is neither 'log' nor 'half-log'", text);
    request->convention = text;
  };
  Argument backend = setup_argument("backend", request->settings);
  backend.value_hint = "auto|cpu|cuda";
  backend.help = "Where to compute. auto is the CPU, which spares a copy";
  return {
      "barrier",
      "Evaluate the barrier of a product of second-order cones",
      "The cones lie end to end in X. The barrier of a cone (x0, x1) is -log(x0^2 - |x1|^2), and is\n"
      "infinite unless x0 > |x1|.\n\n"
      "Examples:\n"
      "  warpsolve barrier x.mtx --cone-size 4 -o values.mtx --gradient g.mtx\n"
      "  warpsolve barrier x.mtx --cones sizes.mtx --direction d.mtx --json",
      {file_argument("X", "The point, a real vector", request->point, true),
       {"--cone-size", "M", "Every cone has this size", set_size},
       file_argument("--cones", "A vector of the cones' sizes", request->sizes),
       file_argument("-o,--output", "Write each cone's barrier to this .mtx, .npy, .npz, .txt or .csv file",
                     request->values),
       file_argument("--gradient", "Write the gradient likewise", request->gradient),
       file_argument("--direction", "Report the largest step along this vector that stays in the cones",
                     request->direction),
       {"--convention", "log|half-log", "half-log halves the barrier and its gradient (log)", set_convention},
       backend,
       setup_argument("precision", request->settings),
       setup_argument("threads", request->settings),
       switch_argument("--json", "Print the report as one JSON object", request->json)},
      [request] { return run(*request); }};
}

}  // namespace warpsolve::cli
