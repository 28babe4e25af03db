#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "apps/report/plots.hpp"
#include "apps/report/svg.hpp"

namespace warpsolve::report {
namespace {

// Apart for the colour-blind too. There are as many curves as colours, at most.
constexpr std::array colours{"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"};
constexpr const char* grid_colour = "#e4e4e4";

struct Point {
  std::int64_t iteration;
  double norm;
};
using Curve = std::vector<Point>;

/// The two ends, and the least and the greatest norm of each of `runs` runs, so that no spike is lost. What
/// is not finite is left out.
Curve outline(const std::vector<Progress>& history, double Progress::* norm, std::size_t runs) {
  Curve all;
  for (const Progress& row : history) {
    if (std::isfinite(row.*norm)) all.push_back({row.iteration, row.*norm});
  }
  if (all.size() <= 2 * runs) return all;
  Curve kept{all.front()};
  for (std::size_t run = 0; run < runs; ++run) {
    const auto [least, greatest] = std::ranges::minmax_element(
        all.data() + all.size() * run / runs, all.data() + all.size() * (run + 1) / runs, {}, &Point::norm);
    kept.insert(kept.end(), {*std::min(least, greatest), *std::max(least, greatest)});
  }
  kept.push_back(all.back());
  return kept;
}

/// Norms on a logarithmic axis of whole decades, with a place below them for an exact 0 if there is one.
class Panel {
 public:
  Panel(const svg::Box& box, std::int64_t last_iteration, const std::vector<Curve>& curves,
        std::optional<double> level)
      : box_(box), last_iteration_(last_iteration) {
    double least = std::numeric_limits<double>::infinity();
    double greatest = 0;
    const auto include = [&](double norm) {
      has_zero_ = has_zero_ || norm == 0;
      if (norm > 0) least = std::min(least, norm);
      greatest = std::max(greatest, norm);
    };
    for (const Curve& curve : curves) {
      for (const Point& point : curve) include(point.norm);
    }
    if (level) include(*level);
    if (greatest == 0) return;
    lowest_ = static_cast<int>(std::floor(std::log10(least)));
    highest_ = std::max(static_cast<int>(std::ceil(std::log10(greatest))), lowest_ + 1);
  }

  [[nodiscard]] std::string axes(std::string_view label) const {
    std::string body;
    for (const std::int64_t iteration : svg::round_numbers(last_iteration_, 8)) {
      body += svg::line(x(iteration), box_.top, x(iteration), box_.bottom(), grid_colour);
      body += svg::text(x(iteration), box_.bottom() + 12, svg::short_number(iteration, last_iteration_),
                        "middle");
    }
    const auto mark = [&](double height, const std::string& markup) {
      body += svg::line(box_.left, height, box_.right(), height, grid_colour);
      body += svg::text(box_.left - 6, height, markup, "end");
    };
    const auto power = [](int exponent) {
      return fmt::format(R"(10<tspan dy="-5" font-size="9">{}{}</tspan>)", exponent < 0 ? "−" : "",
                         std::abs(exponent));
    };
    const auto step = static_cast<int>(svg::round_numbers(highest_ - lowest_, 7).front());
    for (int decade = lowest_; decade <= highest_; ++decade) {
      if (decade % step == 0) mark(y_of_decade(decade), power(decade));
      if (highest_ - lowest_ > 2 || decade == highest_) continue;
      for (const int factor : {2, 5}) {
        mark(y_of_decade(decade + std::log10(factor)), fmt::format("{}×{}", factor, power(decade)));
      }
    }
    if (has_zero_) mark(y(0), "0");
    return body + svg::frame(box_) + svg::upright_text(18, box_.top + box_.height / 2, label);
  }

  [[nodiscard]] std::string draw(const Curve& curve, std::string_view colour) const {
    if (curve.empty()) return "";
    std::string points;
    for (const Point& point : curve)
      points += fmt::format(" {:.1f},{:.1f}", x(point.iteration), y(point.norm));
    return fmt::format(
        R"(<polyline fill="none" stroke="{0}" stroke-width="1.5" stroke-linejoin="round" points="{1}"/>
<circle cx="{2:.1f}" cy="{3:.1f}" r="3" fill="{0}"/>
)",
        colour, points.substr(1), x(curve.back().iteration), y(curve.back().norm));
  }

  [[nodiscard]] std::string draw_level(double norm, std::string_view label) const {
    return fmt::format("<path d=\"M{} {:.1f}H{}\" stroke=\"#222\" stroke-dasharray=\"5 4\"/>\n", box_.left,
                       y(norm), box_.right()) +
           svg::text(box_.left + 6, y(norm) - 9, label);
  }

 private:
  [[nodiscard]] double x(std::int64_t iteration) const {
    return box_.left + box_.width * static_cast<double>(iteration) / static_cast<double>(last_iteration_);
  }
  [[nodiscard]] double y(double norm) const {
    return norm > 0 ? y_of_decade(std::log10(norm)) : box_.bottom();
  }
  [[nodiscard]] double y_of_decade(double decade) const {
    return box_.top + (box_.height - (has_zero_ ? 24 : 0)) * (highest_ - decade) / (highest_ - lowest_);
  }

  svg::Box box_;
  std::int64_t last_iteration_;
  int lowest_ = 0;
  int highest_ = 1;
  bool has_zero_ = false;
};

std::string describe(const SolveReport& report, std::size_t shown) {
  const Summary summary = report.overall().summary;
  std::string text =
      fmt::format("{} × {}, {}, ", summary.setup.rows, summary.setup.cols, to_string(summary.setup.scalar));
  if (summary.abandoned_method) text += fmt::format("{} and then ", to_string(*summary.abandoned_method));
  text += fmt::format("{}: {} after {} iteration{}", to_string(summary.method), to_string(summary.status),
                      summary.iterations, summary.iterations == 1 ? "" : "s");
  if (report.columns.size() == 1) return text;
  return text + fmt::format(" at worst; {} of {} columns shown", shown, report.columns.size());
}

}  // namespace

std::string convergence_plot(const SolveReport& report, std::string_view name) {
  const std::vector<std::size_t> shown = report.notable_columns(colours.size());
  const Terms& terms = report.terms;
  svg::Box box{90, svg::heading_height + 8, 640, 220};
  std::int64_t last_iteration = 1;
  std::string body;
  for (std::size_t k = 0; k < shown.size(); ++k) {
    last_iteration = std::max(last_iteration, report.columns[shown[k]].summary.iterations);
    if (shown.size() == 1) continue;
    body += svg::key(box.right() + 16, box.top + 6 + 20.0 * k, colours[k],
                     fmt::format("column {}", shown[k] + 1));
  }

  constexpr double gap = 36;
  const bool has_more_rows = terms.is_damped() || terms.smooth > 0;
  for (const auto norm : {&Progress::residual_norm, &Progress::normal_residual_norm}) {
    const bool residual = norm == &Progress::residual_norm;
    std::vector<Curve> curves;
    curves.reserve(shown.size());
    for (const std::size_t j : shown) {
      curves.push_back(
          outline(report.columns[j].summary.history, norm, static_cast<std::size_t>(box.width / 2)));
    }
    if (!residual && std::ranges::all_of(curves, &Curve::empty)) break;
    // The history counts damping as rows, and the noise level does not.
    const std::optional<double> noise = residual && !has_more_rows ? terms.noise : std::nullopt;
    const Panel panel(box, last_iteration, curves, noise);
    body += panel.axes(!residual ? terms.gradient_name() : has_more_rows ? "|r|, with damping" : "|r|");
    if (noise) body += panel.draw_level(*noise, "noise");
    for (std::size_t k = 0; k < curves.size(); ++k) body += panel.draw(curves[k], colours[k]);
    box.top += box.height + gap;
  }
  body += svg::text(box.left + box.width / 2, box.top - 4, "iteration", "middle");
  return svg::document(box.right() + (shown.size() > 1 ? 130 : 30), box.top + 16, "Convergence on", name,
                       describe(report, shown.size()), body);
}

}  // namespace warpsolve::report
