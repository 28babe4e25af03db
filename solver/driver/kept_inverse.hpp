// A solver's multigrid hierarchy, kept from one solve to the next, and refreshed after new values.
#pragma once

#include <vector>

#include "kernels/core/precision.hpp"
#include "solver/engines/engine.hpp"

namespace warpsolve::detail {

class KeptMultigrid {
 public:
  KeptMultigrid(Engine& engine, Precision precision) : engine_(engine), precision_(precision) {}

  /// The one that is kept if it suits, and otherwise a new one, whose set-up is added to `seconds`. One that
  /// may be declined also is where memory is short.
  multigrid::Made prepare(multigrid::Request request, const NearNull& near_null, double& seconds);
  /// Once the matrix has new values.
  void outdate();
  /// Frees one that has failed, and declines another for these values.
  void give_up();

  /// Perhaps for earlier values.
  [[nodiscard]] bool has_hierarchy() const { return made_.cycle != nullptr; }
  [[nodiscard]] std::optional<std::int64_t> most_nullity() const { return made_.most_nullity; }

 private:
  /// Whether they differ from the last.
  bool load(const NearNull& near_null);
  Buffer<std::byte> normalised_near_null();
  multigrid::Made set_up(multigrid::Request request);

  Engine& engine_;
  Precision precision_;
  multigrid::Request request_;
  multigrid::Made made_;
  bool is_current_ = false;
  std::vector<std::byte> near_null_;
};

}  // namespace warpsolve::detail
