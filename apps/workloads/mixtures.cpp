// Workloads drawn at random, with the traits that real matrices mix.
#include <algorithm>
#include <array>
#include <cmath>

#include "apps/workloads/workloads.hpp"
#include "kernels/core/random.hpp"

namespace warpsolve::workloads {
namespace {

class Dice {
 public:
  explicit Dice(std::uint32_t seed) : seed_(seed) {}

  double uniform() { return detail::uniform_at(seed_, throws_++, 11); }
  bool chance(double odds) { return uniform() < odds; }
  int below(int count) { return static_cast<int>(uniform() * count); }
  double log_uniform(double least, double most) { return least * std::pow(most / least, uniform()); }

 private:
  std::uint32_t seed_;
  std::uint32_t throws_ = 0;
};

std::int64_t whole(double count, std::int64_t least = 1) {
  return std::max<std::int64_t>(least, std::llround(count));
}

Family draw_family(double entries, Dice& dice) {
  switch (dice.below(9)) {
    case 0:
      return Stencil{whole(std::sqrt(entries / 5) * 1.1), whole(std::sqrt(entries / 5) / 1.1), 1};
    case 1:
      return Stencil{whole(std::cbrt(entries / 7) * 1.2), whole(std::cbrt(entries / 7)),
                     whole(std::cbrt(entries / 7) / 1.2)};
    case 2: {
      const double neighbours = dice.log_uniform(4, 60);
      return Banded{whole(entries / neighbours), whole(neighbours * dice.log_uniform(2, 200)),
                    whole(neighbours)};
    }
    case 3: {
      const double per_row = dice.log_uniform(3, 200);
      const double rows = entries / per_row;
      return Strata{whole(rows), whole(rows * dice.log_uniform(0.002, 2), whole(2 * per_row)),
                    whole(per_row)};
    }
    case 4:
      return Strata{whole(entries / 13.6), whole(entries / 13.6 * dice.log_uniform(0.3, 2)),
                    Strata::power_law};
    case 5:
    case 6: {
      if (dice.chance(0.5))
        return Tomography{whole(std::cbrt(entries / 1.2)), whole(0.7 * std::cbrt(entries / 1.2))};
      const double spokes = std::sqrt(entries / 72);
      return Radial{whole(spokes * dice.log_uniform(0.6, 1.5), 8), whole(spokes), whole(2 * spokes)};
    }
    case 7: {
      const double per_row = dice.log_uniform(2, 6);
      return Strata{whole(entries / per_row), whole(entries / per_row * dice.log_uniform(0.001, 0.2), 12),
                    whole(per_row)};
    }
    default:
      break;
  }
  const double density = std::min(1.0, dice.log_uniform(0.05, 2));
  const double rows = std::sqrt(entries / density * dice.log_uniform(0.05, 100));
  return Bernoulli{whole(rows), whole(entries / density / rows), density};
}

Traits draw_traits(const Family& family, Dice& dice) {
  constexpr std::array orders{Order::given,          Order::given,         Order::given,
                              Order::rows_by_column, Order::rows_shuffled, Order::shuffled};
  Traits traits{.order = orders.at(dice.below(orders.size()))};
  if (dice.chance(0.2)) traits.full_columns = 1 + dice.below(3);
  if (dice.chance(0.15)) traits.dummy_columns = static_cast<int>(dice.log_uniform(2, 60));
  if (dice.chance(0.3)) traits.penalty_entries = 1 + dice.below(2);
  if (dice.chance(0.35)) traits.distinct_values = static_cast<int>(dice.log_uniform(1, 200));
  traits.real = dice.chance(0.4);
  traits.symmetric = std::holds_alternative<Stencil>(family) && dice.chance(0.6);
  return traits;
}

}  // namespace

Workload mixture(std::uint32_t seed) {
  using enum ScalarType;
  constexpr std::array scalars{float32, float64, float64, complex64, complex128};
  Dice dice(seed);
  const Family family = draw_family(dice.log_uniform(1e4, 1e8), dice);
  const ScalarType scalar = scalars.at(dice.below(scalars.size()));
  return {"mixed-" + std::to_string(seed), scalar, family, draw_traits(family, dice)};
}

}  // namespace warpsolve::workloads
