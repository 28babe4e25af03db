#include "apps/bench/tables.hpp"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

namespace warpsolve::bench {
namespace {

using Json = nlohmann::ordered_json;
constexpr double microseconds = 1e6;

struct Mean {
  std::string name;
  double over_literal = 0;
  double over_csr = 0;
  double over_tuned = 0;
  double least = 0;  ///< Over the tuned loop.
};

/// For each contender that ran every workload.
std::vector<Mean> means_of(const Results& results) {
  std::vector<Mean> means;
  const double power = 1.0 / static_cast<double>(results.workloads.size());
  for (std::size_t k = 0; k < results.workloads.front().contenders.size(); ++k) {
    Mean mean{results.workloads.front().contenders[k].name, 1, 1, 1, HUGE_VAL};
    for (const WorkloadResult& workload : results.workloads) {
      mean.over_literal *= std::pow(workload.literal / workload.contenders[k].iteration, power);
      mean.over_csr *= std::pow(workload.tuned_csr / workload.contenders[k].iteration, power);
      mean.least = std::min(mean.least, workload.tuned / workload.contenders[k].iteration);
      mean.over_tuned *= std::pow(workload.tuned / workload.contenders[k].iteration, power);
    }
    if (std::isfinite(mean.over_tuned)) means.push_back(mean);
  }
  return means;
}

Json json_of(const ContenderResult& contender, const WorkloadResult& workload) {
  if (!contender.refusal.empty()) return {{"name", contender.name}, {"refusal", contender.refusal}};
  return {{"name", contender.name},
          {"plan", contender.setup.plan},
          {"microseconds", microseconds * contender.iteration},
          {"nesterov_microseconds", microseconds * contender.nesterov_iteration},
          {"over_literal", workload.literal / contender.iteration},
          {"over_csr", workload.tuned_csr / contender.iteration},
          {"over_tuned", workload.tuned / contender.iteration},
          {"difference", contender.difference},
          {"setup_seconds", contender.setup.seconds},
          {"matrix_bytes", contender.setup.matrix_bytes},
          {"peak_bytes", contender.setup.peak_device_bytes},
          {"whole_solve_seconds", contender.whole_solve ? Json(*contender.whole_solve) : Json()}};
}

double geometric_mean(const std::vector<MethodResult>& results, std::size_t figure) {
  double sum = 0;
  for (const MethodResult& result : results) sum += std::log(result.figures[figure].value);
  return std::exp(sum / static_cast<double>(results.size()));
}

}  // namespace

std::string heading(const Results& results) {
  return fmt::format(
      "{}, reading {:.2f} TB/s. Microseconds an iteration; set-up in tuned iterations; memory over the "
      "CSR's.\n"
      "  {:<22}{:>9}{:>9}{:>9}{:>8}{:>8}{:>8}{:>7}{:>7}{:>9}{:>10}  {}\n",
      results.device, 1e-12 * results.read_bandwidth, "", "time", "Nesterov", "/literal", "/CSR", "/tuned",
      "set-up", "held", "peak", "differs", "100, host", "layout");
}

std::string rows_of(const WorkloadResult& workload) {
  std::string text = fmt::format(
      "{} ({} x {}, {} entries, {}): literal {:.1f}, CSR {:.1f}, tuned {:.1f} ({}); floors: CSR twice "
      "{:.1f}, values "
      "once {:.1f}\n",
      workload.name, workload.rows, workload.cols, workload.nnz, to_string(workload.scalar),
      microseconds * workload.literal, microseconds * workload.tuned_csr, microseconds * workload.tuned,
      workload.tuned_choices, microseconds * workload.csr_twice, microseconds * workload.values_once);
  for (const ContenderResult& ours : workload.contenders) {
    if (!ours.refusal.empty()) {
      text += fmt::format("  {:<22}{}\n", ours.name, ours.refusal);
      continue;
    }
    text +=
        fmt::format("  {:<22}{:9.2f}{:9.2f}{:8.2f}x{:7.2f}x{:7.2f}x{:8.0f}{:7.2f}{:7.2f}{:9.0e}{:>10}  {}\n",
                    ours.name, microseconds * ours.iteration, microseconds * ours.nesterov_iteration,
                    workload.literal / ours.iteration, workload.tuned_csr / ours.iteration,
                    workload.tuned / ours.iteration, ours.setup.seconds / workload.tuned,
                    static_cast<double>(ours.setup.matrix_bytes) / workload.csr_bytes,
                    static_cast<double>(ours.setup.peak_device_bytes) / workload.csr_bytes, ours.difference,
                    ours.whole_solve ? fmt::format("{:.0f}", microseconds * *ours.whole_solve) : "",
                    ours.setup.plan.substr(0, ours.setup.plan.find(':')));
  }
  return text;
}

std::string geometric_means(const Results& results) {
  std::string text = "geometric means\n";
  for (const Mean& mean : means_of(results)) {
    text += fmt::format("  {:<40}{:8.2f}x{:7.2f}x{:7.2f}x, and at least {:.2f}x\n", mean.name,
                        mean.over_literal, mean.over_csr, mean.over_tuned, mean.least);
  }
  return text;
}

std::string to_json(const Results& results) {
  Json json{{"device", results.device}, {"read_bytes_per_second", results.read_bandwidth}};
  for (const WorkloadResult& workload : results.workloads) {
    Json contenders;
    for (const ContenderResult& contender : workload.contenders)
      contenders.push_back(json_of(contender, workload));
    json["workloads"].push_back({{"name", workload.name},
                                 {"scalar", to_string(workload.scalar)},
                                 {"rows", workload.rows},
                                 {"cols", workload.cols},
                                 {"nnz", workload.nnz},
                                 {"csr_bytes", workload.csr_bytes},
                                 {"literal_microseconds", microseconds * workload.literal},
                                 {"csr_microseconds", microseconds * workload.tuned_csr},
                                 {"tuned_microseconds", microseconds * workload.tuned},
                                 {"csr_twice_microseconds", microseconds * workload.csr_twice},
                                 {"values_once_microseconds", microseconds * workload.values_once},
                                 {"contenders", contenders}});
  }
  for (const Mean& mean : means_of(results)) {
    json["geometric_means"][mean.name] = {
        {"over_literal", mean.over_literal}, {"over_csr", mean.over_csr}, {"over_tuned", mean.over_tuned}};
  }
  return json.dump(1) + '\n';
}

std::string heading(const std::string& device, const MethodResult& first) {
  std::string text = fmt::format("{}\n{:<16}", device, "workload");
  for (const Figure& figure : first.figures) text += fmt::format("{:>16}", figure.name);
  return text + "  layout\n";
}

std::string row_of(const MethodResult& result) {
  std::string text = fmt::format("{:<16}", result.workload);
  for (const Figure& figure : result.figures) text += fmt::format("{:16.4g}", figure.value);
  return text + "  " + result.plan.substr(0, result.plan.find(':')) + '\n';
}

std::string geometric_means(const std::vector<MethodResult>& results) {
  std::string text = fmt::format("{:<16}", "geometric mean");
  for (std::size_t k = 0; k < results[0].figures.size(); ++k) {
    text += results[0].figures[k].is_ratio ? fmt::format("{:16.4g}", geometric_mean(results, k))
                                           : std::string(16, ' ');
  }
  return text.substr(0, text.find_last_not_of(' ') + 1) + '\n';
}

std::string to_json(const std::string& device, const std::vector<MethodResult>& results) {
  Json json{{"device", device}};
  for (const MethodResult& result : results) {
    Json workload{{"name", result.workload}, {"plan", result.plan}};
    for (const Figure& figure : result.figures) workload[figure.name] = figure.value;
    json["workloads"].push_back(workload);
  }
  for (std::size_t k = 0; k < results[0].figures.size(); ++k) {
    const Figure& figure = results[0].figures[k];
    if (figure.is_ratio) json["geometric_means"][figure.name] = geometric_mean(results, k);
  }
  return json.dump(1) + '\n';
}

}  // namespace warpsolve::bench
