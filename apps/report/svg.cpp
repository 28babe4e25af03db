#include "apps/report/svg.hpp"

#include <fmt/format.h>

namespace warpsolve::report::svg {
namespace {

/// XML cannot hold control characters or broken UTF-8 at all, so those are spelled as in C.
std::string escaped(std::string_view name) {
  const std::string quoted = fmt::format("{:?}", name);
  const std::string_view whole = std::string_view(quoted).substr(1, quoted.size() - 2);
  const std::string shown = fmt::format("{:.48}", whole);
  std::string markup;
  for (const char c : shown) {
    markup += c == '&' ? "&amp;" : c == '<' ? "&lt;" : c == '>' ? "&gt;" : std::string(1, c);
  }
  return shown == whole ? markup : markup + "…";
}

}  // namespace

std::string document(double width, double height, std::string_view title, std::string_view name,
                     std::string_view subtitle, std::string_view body) {
  return fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" font-family="sans-serif" font-size="12" fill="#222">
<title>{2} {3}</title>
<rect width="{0}" height="{1}" fill="#fff"/>
<text x="16" y="26" font-size="15" font-weight="bold">{2} {3}</text>
<text x="16" y="45" fill="#555">{4}</text>
{5}</svg>
)",
      width, height, title, escaped(name), subtitle, body);
}

std::string text(double x, double y, std::string_view markup, std::string_view anchor) {
  return fmt::format("<text x=\"{:.0f}\" y=\"{:.0f}\" text-anchor=\"{}\">{}</text>\n", x, y + 4, anchor,
                     markup);
}

std::string upright_text(double x, double y, std::string_view markup) {
  return fmt::format(
      "<text transform=\"translate({:.0f} {:.0f}) rotate(-90)\" text-anchor=\"middle\">{}</text>\n", x + 4, y,
      markup);
}

std::string line(double x1, double y1, double x2, double y2, std::string_view colour) {
  return fmt::format("<path d=\"M{:.1f} {:.1f} {:.1f} {:.1f}\" stroke=\"{}\"/>\n", x1, y1, x2, y2, colour);
}

std::string frame(const Box& box) {
  return fmt::format("<rect x=\"{}\" y=\"{}\" width=\"{}\" height=\"{}\" fill=\"none\" stroke=\"#888\"/>\n",
                     box.left - 0.5, box.top - 0.5, box.width + 1, box.height + 1);
}

std::string key(double x, double y, std::string_view colour, std::string_view markup) {
  return fmt::format("<rect x=\"{}\" y=\"{}\" width=\"12\" height=\"12\" fill=\"{}\"/>\n", x, y - 6, colour) +
         text(x + 18, y, markup);
}

std::vector<std::int64_t> round_numbers(std::int64_t last, std::int64_t most) {
  for (std::int64_t power = 1;; power *= 10) {
    for (const std::int64_t step : {power, 2 * power, 5 * power}) {
      if (last / step > most) continue;
      std::vector<std::int64_t> numbers;
      for (std::int64_t number = step; number <= last; number += step) numbers.push_back(number);
      return numbers;
    }
  }
}

std::string short_number(std::int64_t number, std::int64_t last) {
  const auto value = static_cast<double>(number);
  if (last >= 1'000'000) return fmt::format("{:g}M", value / 1e6);
  return last >= 10'000 ? fmt::format("{:g}k", value / 1e3) : fmt::to_string(number);
}

}  // namespace warpsolve::report::svg
