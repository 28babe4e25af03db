#include "apps/service/metrics.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace warpsolve::service {

void Metrics::count_response(unsigned status) {
  const std::scoped_lock lock(mutex_);
  ++responses_[status];
}

void Metrics::count_solve(const report::SolveReport& report) {
  const double seconds = report.read_seconds + report.scheduling->queue_seconds + report.solve_seconds;
  const std::scoped_lock lock(mutex_);
  for (const report::ColumnReport& column : report.columns) {
    ++solves_[column.summary.status];
    iterations_ += column.summary.iterations;
  }
  if (report.scheduling->batch > 1) ++batched_;
  ++buckets_[std::ranges::lower_bound(bucket_seconds, seconds) - bucket_seconds.begin()];
  seconds_ += seconds;
}

std::string Metrics::render(std::initializer_list<Gauge> gauges) const {
  std::string text;
  std::string_view name;
  const auto begin = [&](std::string_view next, std::string_view type, std::string_view help) {
    name = next;
    text += fmt::format("# HELP warpsolve_{0} {1}\n# TYPE warpsolve_{0} {2}\n", name, help, type);
  };
  const auto sample = [&](std::string_view suffix, auto value) {
    text += fmt::format("warpsolve_{}{} {}\n", name, suffix, value);
  };
  for (const Gauge& gauge : gauges) {
    begin(gauge.name, "gauge", gauge.help);
    sample("", gauge.value);
  }

  const std::scoped_lock lock(mutex_);
  begin("responses_total", "counter", "Responses, by HTTP status.");
  for (const auto& [code, count] : responses_) sample(fmt::format(R"({{code="{}"}})", code), count);
  begin("solves_total", "counter", "Right-hand sides answered, by the report's status.");
  for (const auto& [status, count] : solves_)
    sample(fmt::format(R"({{status="{}"}})", to_string(status)), count);
  begin("batched_solves_total", "counter", "Those that shared a solve with other requests.");
  sample("", batched_);
  begin("iterations_total", "counter", "Their iterations.");
  sample("", iterations_);
  begin("solve_seconds", "histogram", "Reading b, queueing and solving, for each request answered.");
  std::int64_t count = 0;
  for (std::size_t k = 0; k < buckets_.size(); ++k) {
    const std::string bound = k < bucket_seconds.size() ? fmt::format("{}", bucket_seconds[k]) : "+Inf";
    sample(fmt::format(R"(_bucket{{le="{}"}})", bound), count += buckets_[k]);
  }
  sample("_sum", seconds_);
  sample("_count", count);
  return text;
}

}  // namespace warpsolve::service
