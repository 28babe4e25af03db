#include "apps/service/solve_call.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <iterator>
#include <ranges>
#include <utility>

#include "apps/inputs/solutions.hpp"
#include "apps/service/json_body.hpp"
#include "apps/service/refusal.hpp"
#include "io/input_file.hpp"
#include "io/numpy_writer.hpp"
#include "io/text_cursor.hpp"
#include "kernels/core/errors.hpp"
#include "kernels/core/with_scalar.hpp"

namespace warpsolve::service {
namespace {

using detail::FileHeader;
using detail::refuse;

constexpr std::string_view npy_type = "application/x-npy";

// "0," becomes a double or two, in an array that doubles as it grows.
constexpr double bytes_per_byte_of_text = 16;
// With two indices, and again while entries are arranged.
constexpr double bytes_per_sparse_entry = 48;
// A summary and its JSON.
constexpr double bytes_per_column = 4096;
// The longest double and its punctuation.
constexpr double bytes_per_json_number = 26;

const detail::Option& solve_option(const std::string& name) {
  const auto options = detail::solve_options();
  const auto found = std::ranges::find(options, name, &detail::Option::name);
  if (found != options.end()) return *found;
  std::string names;
  for (const detail::Option& option : options)
    names += fmt::format("{}{}", names.empty() ? "" : ", ", option.name);
  refuse("{} is not a parameter of a solve; those are {}", detail::excerpt(name), names);
}

/// The q that an Accept header gives to a type that it names, and otherwise 0.
double quality(std::string_view accept, std::string_view type) {
  std::string text = detail::lower_case(accept);
  std::erase_if(text, [](char c) { return c == ' ' || c == '\t'; });
  for (const auto part : std::views::split(text, ',')) {
    const std::string_view range(part.begin(), part.end());
    if (range.substr(0, range.find(';')) != type) continue;
    double q = 1;
    if (const std::size_t at = range.find(";q="); at != std::string_view::npos)
      std::from_chars(&range[at] + 3, std::to_address(range.end()), q);
    return q;
  }
  return 0;
}

bool prefers_npy(std::string_view accept) {
  const double npy = quality(accept, npy_type);
  return npy > 0 && npy >= quality(accept, "application/json");
}

bool is_json(std::string_view body) {
  body = detail::without_byte_order_mark(body);
  const std::size_t first = body.find_first_not_of(" \t\r\n");
  return first != std::string_view::npos && (body[first] == '{' || body[first] == '[');
}

/// The matrix as a file that needs no conversion.
FileHeader header_of(const Setup& matrix) {
  const detail::Precision precision{matrix.scalar};
  return {.rows = matrix.rows,
          .cols = matrix.cols,
          .field = precision.complex() ? detail::Field::complex : detail::Field::real,
          .single_precision = precision.single()};
}

/// From the reading of b to the sending of x.
double bytes_needed(const Setup& matrix, const FileHeader& b, std::size_t columns, bool as_json) {
  const detail::Precision precision{matrix.scalar};
  // b and x are each held by the call and by its batch, and once more while they are read or written.
  double each = 3 * static_cast<double>((matrix.rows + matrix.cols) * precision.bytes()) + bytes_per_column;
  if (as_json)
    each += bytes_per_json_number * static_cast<double>(matrix.cols) * (precision.complex() ? 2 : 1);
  const double entries = b.format == detail::Format::array ? 0 : static_cast<double>(b.entries);
  return static_cast<double>(columns) * each + entries * bytes_per_sparse_entry;
}

/// Each number has the fewest digits that read back exactly in its own type, as in files.
template <Scalar T>
void append_list(std::string& json, std::span<const T> values) {
  const auto append_number = [&](auto number) {
    if (std::isfinite(number)) {
      fmt::format_to(std::back_inserter(json), "{}", number);
    } else {
      json += "null";
    }
  };
  json += '[';
  for (const T& value : values) {
    if (&value != values.data()) json += ',';
    if constexpr (ComplexScalar<T>) {
      json += '[';
      append_number(value.real());
      json += ',';
      append_number(value.imag());
      json += ']';
    } else {
      append_number(value);
    }
  }
  json += ']';
}

template <Scalar T>
Response json_answer(const report::SolveReport& report, std::span<const T> x) {
  const std::size_t count = report.columns.size();
  std::string json = to_json(report);
  json.resize(json.rfind('}'));
  json += count > 1 ? R"(,"x":[)" : R"(,"x":)";
  for (std::size_t j = 0; j < count; ++j) {
    if (j > 0) json += ',';
    append_list(json, x.subspan(j * (x.size() / count), x.size() / count));
  }
  json += count > 1 ? "]}\n" : "}\n";
  return {.body = std::move(json)};
}

template <Scalar T>
Response npy_answer(report::SolveReport report, std::span<const T> x) {
  const std::int64_t count = std::ssize(report.columns);
  const detail::FileContent array = detail::npy_array<T>({std::ssize(x) / count, count, x}, true);
  std::string bytes = array.header;
  if (array.items > 0) array.print(0, array.items, bytes);
  // A list of columns could outgrow what clients and proxies take in a header.
  report.columns = {report.overall()};
  report.warnings.clear();
  std::string json = to_json(report);
  json.pop_back();
  return {.body = std::move(bytes),
          .content_type = std::string(npy_type),
          .headers = {{"Warpsolve-Report", std::move(json)}}};
}

}  // namespace

SolveCall::SolveCall(std::string matrix_name, const std::map<std::string, std::string>& parameters,
                     std::string_view accept, const Config& config)
    : config_(config), matrix_name_(std::move(matrix_name)), wants_npy_(prefers_npy(accept)) {
  inputs::Settings settings;
  for (const auto& [name, value] : parameters) {
    set_parameter(settings, solve_option(name), value);
    job_.options_key += fmt::format("{}={}&", name, value);
  }
  settings.solve.validate();
  job_.options = settings.solve;
}

std::string SolveCall::unzipped(std::string_view bytes) {
  const double held = memory_.size();
  detail::InputFile file("b", bytes, config_.limits.body_bytes);
  std::string plain;
  std::size_t filled = 0;
  while (filled == plain.size()) {
    constexpr std::size_t block = 1 << 16;
    reserve_buffers(memory_, held + 2 * static_cast<double>(filled));
    plain.resize(filled + block);
    filled += file.read(plain.data() + filled, block);
  }
  plain.resize(filled);
  return plain;
}

inputs::VectorFiles SolveCall::open(std::string& bytes, const Setup& matrix) {
  if (detail::is_gzip(bytes)) bytes = unzipped(bytes);
  if (detail::is_gzip(bytes)) refuse("b is gzipped twice");
  // JSON and plain columns tell their size only once they are read.
  const bool declares_size =
      bytes.starts_with("\x93NUMPY") || bytes.starts_with("PK\3\4") || bytes.starts_with("%%");
  if (!declares_size) reserve_buffers(memory_, bytes_per_byte_of_text * static_cast<double>(bytes.size()));
  if (is_json(bytes)) return read_json_body(bytes, matrix.rows, matrix.cols);
  return {.rhs =
              detail::FileReader("b", bytes, detail::Role::vectors, config_.limits.body_bytes, matrix.rows)};
}

Job SolveCall::read(Body body, const Setup& matrix) {
  const detail::Stopwatch reading;
  memory_ = std::move(body.memory);
  job_.abandoned = body.abandoned;
  SolveOptions& options = job_.options;
  options.spelling = Spelling::name;
  // One that ends itself in time is not refused for the wait for its last turn.
  const bool ends_itself = options.time_limit && *options.time_limit < config_.limits.solve_seconds;
  job_.deadline = ends_itself ? Clock::time_point::max() : seconds_from_now(config_.limits.solve_seconds);

  inputs::check_grid(options, matrix_name_, matrix.cols);
  inputs::VectorFiles files = open(body.bytes, matrix);
  const FileHeader b = files.rhs->header();
  if (b.field == detail::Field::complex && !detail::Precision{matrix.scalar}.complex()) {
    refuse(
        "b is complex, but {} is held as {}: upload it with ?field=complex{}", matrix_name_,
        to_string(matrix.scalar),
        is_json(body.bytes)
            ? R"(. JSON takes one right-hand side, whose pairs are [re, im], unless "columns" says how many lie in b)"
            : "");
  }
  if ((files.weights && options.weights) || (files.lower && options.lower) ||
      (files.upper && options.upper) || (files.subsets && options.subsets)) {
    refuse("subsets, weights, lower and upper may each be in the URL or in the body, but not in both");
  }
  options.start_from_x = files.start.has_value();
  job_.runs_alone = files.weights || files.lower || files.upper || files.cones || files.near_null ||
                    files.prior || files.subsets;

  inputs::SolveInputs in(matrix_name_, header_of(matrix), std::move(files), options);
  job_.columns = in.solution_count();
  job_.rhs_columns = in.count();
  job_.is_indivisible =
      in.has_own_weights() || in.has_own_priors() || !options.dampings.empty() || !options.noises.empty();
  job_.options_key += fmt::format("{} columns from {}", in.count(), options.start_from_x ? "x0" : "zero");
  reserve_buffers(memory_, memory_.size() + bytes_needed(matrix, b, job_.columns, !wants_npy_));
  detail::with_scalar(matrix.scalar, [&]<class T>(T) {
    Arrays<T>& arrays = arrays_.emplace<Arrays<T>>();
    in.read(arrays, options, 1);
    arrays.x = std::move(arrays.start);
    arrays.x.resize(matrix.cols * job_.columns);
    job_.b = std::as_bytes(std::span(arrays.b));
    job_.x = std::as_writable_bytes(std::span(arrays.x));
  });
  options.validate();
  report_ = {.terms = report::terms_of(options),
             .conversions = in.conversions(matrix.scalar),
             .warnings = in.warnings(),
             .read_seconds = reading.seconds()};
  if (options.time_limit) options.time_limit = std::max(0.0, *options.time_limit - reading.seconds());
  job_.age = {};
  return job_;
}

template <Scalar T>
Response SolveCall::encode(const std::vector<T>& x, std::vector<Summary> summaries) {
  const std::size_t length = x.size() / summaries.size();
  for (std::size_t j = 0; j < summaries.size(); ++j) {
    report_.columns.push_back(report::describe_column<T>(
        std::move(summaries[j]), std::span(x).subspan(j * length, length), j, job_.options));
  }
  return inputs::as_written(x, job_.options, [&](auto values) {
    return wants_npy_ ? npy_answer(report_, values) : json_answer(report_, values);
  });
}

Response SolveCall::answer(Outcome outcome) {
  Budget::Share memory = std::move(memory_);
  if (outcome.failure) std::rethrow_exception(outcome.failure);
  if (outcome.summaries.empty() ||
      std::ranges::count(outcome.summaries, Status::cancelled, &Summary::status) > 0) {
    if (job_.abandoned.stop_requested()) {
      throw Refusal(reason::cancelled,
                    "the solve was cancelled, as its client hung up or the server is stopping");
    }
    throw Refusal(
        reason::solve_time_exceeded,
        fmt::format("there was no answer within {} s (--max-solve-time); with a shorter ?time-limit= "
                    "the last iterate is returned",
                    config_.limits.solve_seconds));
  }
  report_.solve_seconds = outcome.solve_seconds;
  report_.scheduling = {outcome.batch, outcome.queue_seconds};
  Response response =
      std::visit([&](const auto& arrays) { return encode(arrays.x, std::move(outcome.summaries)); }, arrays_);
  arrays_ = {};
  response.memory = std::move(memory);
  return response;
}

void set_parameter(inputs::Settings& settings, const detail::Option& option, const std::string& value) {
  try {
    if (value.find('\0') != std::string::npos) refuse("the value holds a zero byte");
    // A switch needs no value.
    settings.set(option, option.value_hint.empty() && value.empty() ? "true" : value);
  } catch (const Error& error) {
    refuse("{}: {}", option.name, error.what());
  }
}

}  // namespace warpsolve::service
