// What the plots share. Lengths are in pixels.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace warpsolve::report::svg {

struct Box {
  double left;
  double top;
  double width;
  double height;

  [[nodiscard]] double right() const { return left + width; }
  [[nodiscard]] double bottom() const { return top + height; }
};

/// The heading reaches down to here.
inline constexpr double heading_height = 60;

/// A whole file, headed "`title` `name`". Only the name is escaped.
std::string document(double width, double height, std::string_view title, std::string_view name,
                     std::string_view subtitle, std::string_view body);

/// `anchor` is start, middle or end. `y` is the middle of the letters.
std::string text(double x, double y, std::string_view markup, std::string_view anchor = "start");
/// Reads upwards.
std::string upright_text(double x, double y, std::string_view markup);
std::string line(double x1, double y1, double x2, double y2, std::string_view colour);
std::string frame(const Box& box);
/// One line of a legend.
std::string key(double x, double y, std::string_view colour, std::string_view markup);

/// The multiples of a round number, from that number up to `last`: `most` of them or fewer.
std::vector<std::int64_t> round_numbers(std::int64_t last, std::int64_t most);
/// Such as 500, 20k or 1.5M, in the unit that suits an axis up to `last`.
std::string short_number(std::int64_t number, std::int64_t last);

}  // namespace warpsolve::report::svg
