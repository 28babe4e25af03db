#include <nlohmann/json.hpp>

#include "apps/report/report.hpp"

namespace warpsolve::report {
namespace {

using Json = nlohmann::ordered_json;

std::string one_line(const Json& json) {
  return json.dump(-1, ' ', true, Json::error_handler_t::replace) + '\n';
}

Json or_null(std::optional<double> value) { return value ? Json(*value) : Json(); }

Json describe(const Setup& setup) {
  return {{"backend", to_string(setup.backend)},
          {"device", setup.device},
          {"ranks", setup.ranks},
          {"plan", setup.plan},
          {"scalar", to_string(setup.scalar)},
          {"rows", setup.rows},
          {"cols", setup.cols},
          {"nnz", setup.nnz},
          {"matrix_bytes", setup.matrix_bytes}};
}

Json describe(const Verification& verification) {
  Json checks = Json::array();
  for (const Check& check : verification.checks) {
    checks.push_back({{"name", check.name},
                      {"verdict", to_string(check.verdict)},
                      {"figure", or_null(check.figure)},
                      {"allowance", or_null(check.allowance)},
                      {"note", check.note}});
  }
  return {{"passed", verification.passed()},
          {"verdict", !verification.passed()    ? "failed"
                      : verification.conclusive ? "passed"
                                                : "inconclusive"},
          {"residual_norm", verification.residual_norm},
          {"normal_residual_norm", verification.normal_residual_norm},
          {"checks", checks}};
}

Json describe(const Terms::Origin& origin) {
  if (const auto* name = std::get_if<std::string>(&origin)) return *name;
  if (const auto* value = std::get_if<double>(&origin)) return *value;
  return {};
}

Json describe(const Terms& terms, const Summary& summary) {
  const auto list = [](const auto& values) { return values.empty() ? Json() : Json(values); };
  return {{"damp", summary.damp},
          {"damp_rule", terms.damp_rule == DampingRule::given ? Json() : Json(to_string(terms.damp_rule))},
          {"dampings", list(terms.dampings)},
          {"prior", terms.prior ? Json("given") : Json()},
          {"l1", terms.l1},
          {"weights", describe(terms.weights)},
          {"lower", describe(terms.lower)},
          {"upper", describe(terms.upper)},
          {"cones", terms.cones},
          {"noise", terms.noise ? Json(*terms.noise) : list(terms.noises)},
          {"shape", list(terms.shape)},
          {"tv", terms.tv},
          {"smooth", terms.smooth},
          {"real", terms.real}};
}

Json describe(const Objective& objective) {
  Json json{{"total", objective.total()}};
  for (const auto& [name, part] : Objective::parts) json[name] = objective.*part;
  return json;
}

Json describe(const std::optional<Multigrid>& multigrid) {
  if (!multigrid) return {};
  return {{"level_sizes", multigrid->level_sizes},
          {"operator_complexity", multigrid->operator_complexity},
          {"block_size", multigrid->block_size},
          {"single_precision", multigrid->single_precision},
          {"lean", multigrid->lean},
          {"refreshed", multigrid->refreshed}};
}

Json describe(const ColumnReport& column) {
  const Summary& summary = column.summary;
  Json json{
      {"status", to_string(summary.status)},
      {"stopped_by", summary.stopped_by ? Json(to_string(*summary.stopped_by)) : Json()},
      {"warnings", summary.warnings},
      {"method", to_string(summary.method)},
      {"abandoned_method", summary.abandoned_method ? Json(to_string(*summary.abandoned_method)) : Json()},
      {"iterations", summary.iterations},
      {"rhs_norm", summary.rhs_norm},
      {"residual_norm", summary.residual_norm},
      {"normal_residual_norm", summary.normal_residual_norm},
      {"solution_norm", summary.solution_norm},
      {"damp", summary.damp},
      {"objective", describe(column.objective)},
      {"matrix_norm", or_null(summary.matrix_norm)},
      {"condition_estimate", or_null(summary.condition_estimate)},
      {"error_estimate", or_null(summary.error_estimate)}};
  if (summary.step) json["step"] = summary.step > 0 ? Json(*summary.step) : Json();
  if (column.verification) json["verification"] = describe(*column.verification);
  return json;
}

}  // namespace

std::string to_json(const SolveReport& report) {
  const ColumnReport all = report.overall();
  const Setup& setup = all.summary.setup;
  const auto operands_that_were = [&](bool Conversion::* converted) {
    Json names = Json::array();
    for (const Conversion& conversion : report.conversions) {
      if (conversion.*converted) names.push_back(conversion.operand);
    }
    return names;
  };
  Json json = describe(all);
  json.update(describe(setup));
  json.update(Json{{"rhs", report.rhs_was_given ? "given" : "A*1"},
                   {"promoted", operands_that_were(&Conversion::promoted)},
                   {"rounded", operands_that_were(&Conversion::rounded)},
                   {"problem", describe(report.terms, all.summary)},
                   {"subsets", all.summary.subsets > 0 ? Json(all.summary.subsets) : Json()},
                   {"precondition", to_string(all.summary.precondition)},
                   {"multigrid", describe(all.summary.multigrid)},
                   {"solution", to_string(all.summary.solution)},
                   {"tolerance", all.summary.tolerance},
                   {"seconds",
                    {{"read", report.read_seconds},
                     {"setup", setup.seconds},
                     {"precondition", all.summary.precondition_seconds},
                     {"solve", report.solve_seconds}}}});
  if (report.scheduling) {
    json["seconds"]["queue"] = report.scheduling->queue_seconds;
    json["batch"] = report.scheduling->batch;
  }
  if (report.columns.size() == 1) return one_line(json);

  Json& columns = json["columns"];
  for (const ColumnReport& column : report.columns) columns.push_back(describe(column));
  return one_line(json);
}

std::string to_json(const MatrixReport& report) {
  const RowLengths& rows = report.row_lengths;
  Json json = describe(report.setup);
  json.update(Json{{"file", to_string(report.header.kind)},
                   {"dtype", report.header.dtype.empty() ? Json() : Json(report.header.dtype)},
                   {"format", to_string(report.header.format)},
                   {"field", to_string(report.header.field)},
                   {"symmetry", to_string(report.header.symmetry)},
                   {"frobenius_norm", report.frobenius_norm},
                   {"row_lengths",
                    {{"min", rows.min},
                     {"median", rows.median},
                     {"mean", rows.mean},
                     {"max", rows.max},
                     {"empty", rows.empty}}}});
  return one_line(json);
}

std::string to_json(const BarrierReport& report) {
  const BarrierValue& barrier = report.barrier;
  Json json{{"cones", report.cones},
            {"length", report.length},
            {"scalar", to_string(report.scalar)},
            {"convention", report.convention},
            {"total", barrier.total},
            {"outside", barrier.outside},
            {"first_outside", barrier.outside > 0 ? Json(barrier.first_outside) : Json()},
            {"margin", report.margin},
            {"backend", to_string(report.backend)},
            {"device", report.device}};
  if (report.max_step) json["max_step"] = *report.max_step;
  return one_line(json);
}

std::string to_json(const Devices& devices) {
  Json gpus = Json::array();
  for (const GpuInfo& gpu : devices.gpus) {
    gpus.push_back({{"index", gpu.index},
                    {"name", gpu.name},
                    {"compute_capability", gpu.compute_capability},
                    {"memory_bytes", gpu.memory_bytes}});
  }
  return one_line({{"version", version()},
                   {"backends", usable_backends(devices)},
                   {"cpu", {{"name", devices.cpu_name}, {"threads", devices.cpu_threads}}},
                   {"built_with_cuda", devices.built_with_cuda},
                   {"gpus", gpus},
                   {"why_no_gpu", devices.gpus.empty() ? Json(devices.why_no_gpu) : Json()}});
}

}  // namespace warpsolve::report
