// One of a solver's strong preconditioners, kept from one solve to the next, and renewed after new values.
#pragma once

#include <vector>

#include "kernels/core/precision.hpp"
#include "solver/engines/engine.hpp"

namespace warpsolve::detail {

class KeptInverse {
 public:
  KeptInverse(Engine& engine, Precision precision) : engine_(engine), precision_(precision) {}

  /// The one that is kept if it suits, and otherwise a new one, whose set-up is added to `seconds`. One that
  /// may be declined also is where memory is short.
  inverse::Inverse prepare(const inverse::Target& target, const inverse::Limits& limits,
                           const NearNull& near_null, double& seconds);
  /// Once the matrix has new values.
  void outdate();
  /// Frees one that has failed, and declines another for these values unless it is forgiven.
  void give_up();
  void forgive();

  /// Perhaps for earlier values.
  [[nodiscard]] bool is_held() const { return made_.op != nullptr; }
  /// Null unless it is held, and has triangular factors at its bottom.
  [[nodiscard]] Operator* factors() const { return made_.multigrid.cycle ? nullptr : made_.op.get(); }
  /// Of the matrix under these weights.
  [[nodiscard]] inverse::Nullity nullity(std::uint64_t weights_revision) const {
    return weights_revision == target_.weights_revision ? made_.nullity : inverse::Nullity{};
  }

 private:
  /// Whether they differ from the last.
  bool load(const NearNull& near_null);
  Buffer<std::byte> normalised_near_null();
  inverse::Inverse set_up(inverse::Request request);

  Engine& engine_;
  Precision precision_;
  inverse::Target target_;
  inverse::Inverse made_;
  bool is_current_ = false;
  bool has_failed_ = false;
  std::vector<std::byte> near_null_;
};

}  // namespace warpsolve::detail
