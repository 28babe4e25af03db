// The scales that a solver has found, kept from one solve to the next.
#pragma once

#include <array>
#include <memory>
#include <optional>

#include "solver/engines/engine.hpp"

namespace warpsolve::detail {

struct KeptScales : Scales {
  ScalesRequest request;
  std::uint64_t revision = next_revision();
  std::optional<double> squared_norm{};  ///< Of the scaled columns, without the damping.
  std::optional<double> asymmetry{};

  /// Damping only makes even columns more so.
  [[nodiscard]] bool suits(ScalesRequest wanted) const {
    if (is_even() && least_singular_value == infinity && wanted.damp > request.damp)
      wanted.damp = request.damp;
    return wanted == request;
  }
};

class ScalesKeeper {
 public:
  explicit ScalesKeeper(Engine& engine) : engine_(engine) {}

  std::shared_ptr<KeptScales> prepare(const ScalesRequest& request) {
    std::shared_ptr<KeptScales>& kept = kept_.at(static_cast<std::size_t>(request.sides));
    if (kept && kept->suits(request)) return kept;
    kept.reset();
    kept = std::make_shared<KeptScales>(KeptScales{engine_.scales(request), request});
    engine_.context().allocator().trim();
    return kept;
  }
  void forget() { kept_ = {}; }

 private:
  Engine& engine_;
  std::array<std::shared_ptr<KeptScales>, 4> kept_;  ///< One for each of the Sides.
};

}  // namespace warpsolve::detail
