// Walking through an iteration for several right-hand sides at once.
#pragma once

#include <array>
#include <span>
#include <tuple>
#include <utility>

#include "kernels/core/sweep.hpp"

namespace warpsolve::detail {

/// A list of at most most_lanes that allocates nothing.
template <class Item>
class PerLane {
 public:
  void push_back(const Item& item) { items_[size_++] = item; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] const Item* begin() const { return items_.data(); }
  [[nodiscard]] const Item* end() const { return items_.data() + size_; }
  const Item& operator[](std::size_t k) const { return items_[k]; }
  [[nodiscard]] std::span<const Item> span() const { return {begin(), end()}; }

 private:
  std::array<Item, most_lanes> items_;
  std::size_t size_ = 0;
};

/// Calls visit(a span of every lane's work) for each place in the tuple in turn, leaving out lanes that are
/// not `wanted` by then.
template <class... Work, class Wanted, class Visit>
void for_each_place(std::span<const std::tuple<Work...>> lanes, Wanted wanted, Visit visit) {
  const auto visit_place = [&]<std::size_t Place>(std::integral_constant<std::size_t, Place>) {
    PerLane<std::tuple_element_t<Place, std::tuple<Work...>>> works;
    for (const auto& lane : lanes) {
      if (wanted(lane)) works.push_back(std::get<Place>(lane));
    }
    if (!works.empty()) visit(works.span());
  };
  [&]<std::size_t... Places>(std::index_sequence<Places...>) {
    (visit_place(std::integral_constant<std::size_t, Places>{}), ...);
  }(std::index_sequence_for<Work...>{});
}

/// The State that an iteration's work shares. Its last is never a Multiply.
template <class... Work>
auto* state_of(const std::tuple<Work...>& iteration) {
  const auto& last = std::get<sizeof...(Work) - 1>(iteration);
  if constexpr (IsStep<std::remove_cvref_t<decltype(last)>>) {
    return last.state;
  } else {
    return last.state();
  }
}

}  // namespace warpsolve::detail
