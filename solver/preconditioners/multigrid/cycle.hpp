// The V-cycle as an operator on the user's vectors, which it takes to the finest level's scale and precision.
#pragma once

#include <array>
#include <warpsolve/error.hpp>

#include "kernels/core/iteration.hpp"
#include "solver/preconditioners/multigrid/descent.hpp"
#include "solver/preconditioners/multigrid/finest.hpp"
#include "solver/preconditioners/multigrid/vector_sum.hpp"

namespace warpsolve::detail::multigrid {

/// So many systems go through the cycle on one read of each matrix. In single precision, a gather then fills
/// half of the sector that it fetches.
inline constexpr int bundle_width = 4;

/// Takes vectors of T, and works in Scalar.
template <class ContextType, class T, class Scalar>
class Cycle final : public AnyCycle {
 public:
  using Wide = WideOf<T>;
  /// What is measured of one system's b.
  struct Input {
    double unit;  ///< A power of two that brings it near 1, so that any of T's range fits in Scalar's.
    std::array<Wide, std::tuple_size_v<NullVectors>> null_parts;
  };

  Cycle(ContextType& context, Scaling<Wide> scaling, StoredLevels<ContextType, Scalar> stored, double seconds)
      : memory_(context.allocator()),
        scaling_(std::move(scaling)),
        stored_(std::move(stored)),
        sum_(context, size()),
        inputs_(memory_.zeroed<Input>(bundle_width)),
        alone_(vectors_for(1)) {
    facts_ = {.rows = size(), .cols = size(), .has_adjoint = false, .seconds_per_sweep = seconds};
  }

  void multiply(Direction /*direction*/, std::span<const Multiply<void>> products, Stream stream) override {
    const PerSystem<Multiply<T>> all = typed<T>(products);
    for (std::span rest = all.span(); !rest.empty();) {
      const std::size_t count =
          has_room_to_share(rest.size()) ? std::min<std::size_t>(rest.size(), bundle_width) : 1;
      if (count == 1) {
        apply<1>(rest.first(1), alone_.data(), stream);
      } else {
        apply<bundle_width>(rest.first(count), bundled_.data(), stream);
      }
      rest = rest.subspan(count);
    }
  }

  [[nodiscard]] Scaling<Wide>& scaling() { return scaling_; }
  [[nodiscard]] StoredLevels<ContextType, Scalar>& stored() { return stored_; }

  template <int Width>
  void apply(std::span<const Multiply<T>> systems, Scalar* memory, Stream stream) {
    using Element = Bundle<Scalar, Width>;
    Descent<ContextType, Scalar, Width> descent{
        stored_, {}, {Width == 1 ? systems[0].done : nullptr}, stream};
    auto* next = reinterpret_cast<Element*>(memory);
    for (const Level<ContextType, Scalar>& level : stored_.levels) {
      const std::int64_t rows = level.a.csr->rows;
      descent.vectors.push_back({next, next + rows, next + 2 * rows});
      next += 3 * rows;
    }
    std::array<Multiply<T>, Width> ends{};
    Input* const inputs = inputs_.data();
    for (std::size_t s = 0; s < systems.size(); ++s) {
      ends.at(s) = systems[s];
      measure(systems[s].in, inputs + s, stream);
    }
    const auto finest = stored_.levels[0].a.loop.on(stream);
    finest.for_each_row([=, load = descent.load(0), left = scaling_.left.data(),
                         null = ignored_] WARPSOLVE_IN_CONTEXT(int i) {
      Element b;
      for (int s = 0; s < Width; ++s) {
        if (ends[s].in == nullptr) continue;
        Wide given = convert<Wide>(ends[s].in[i]);
        for (std::size_t k = 0; k < null.size() && null[k] != nullptr; ++k)
          given = given - times(inputs[s].null_parts[k], convert<Wide>(static_cast<const T*>(null[k])[i]));
        b.of[s] = convert<Scalar>((1 / inputs[s].unit) * times(left[i], given));
      }
      load(i, b);
    });
    finest.for_each_row([=, x = descent.run(), right = scaling_.right.data()] WARPSOLVE_IN_CONTEXT(int i) {
      for (int s = 0; s < Width; ++s) {
        if (ends[s].out != nullptr)
          ends[s].out[i] = convert<T>(inputs[s].unit * (right[i] * convert<Wide>(x[i].of[s])));
      }
    });
  }

  void measure(const T* b, Input* input, Stream stream) {
    using Size = Largest<double>;
    sum_.template queue<Size>(
        stream,
        [=, left = scaling_.left.data()] WARPSOLVE_IN_CONTEXT(int i) {
          const Wide value = times(left[i], convert<Wide>(b[i]));
          return Size{std::max(std::fabs(real_part(value)), std::fabs(imaginary_part(value)))};
        },
        [=] WARPSOLVE_IN_CONTEXT(Size found) {
          input->unit = std::ldexp(1.0, std::ilogb(std::fmin(std::fmax(found.value, 0x1p-1000), 0x1p1000)));
        });
    for (std::size_t k = 0; k < ignored_.size() && ignored_.at(k) != nullptr; ++k) {
      sum_.template queue<Wide>(
          stream,
          [=, null = static_cast<const T*>(ignored_.at(k))] WARPSOLVE_IN_CONTEXT(int i) {
            return times(conjugate(convert<Wide>(null[i])), convert<Wide>(b[i]));
          },
          [=] WARPSOLVE_IN_CONTEXT(Wide part) { input->null_parts[k] = part; });
    }
  }

 private:
  [[nodiscard]] int size() const { return stored_.levels[0].a.csr->rows; }

  Buffer<Scalar> vectors_for(int width) {
    std::int64_t rows = 0;
    for (const Level<ContextType, Scalar>& level : stored_.levels) rows += level.a.csr->rows;
    return memory_.zeroed<Scalar>(3 * rows * width);
  }

  /// Several systems are never captured, so the first bundle may allocate.
  bool has_room_to_share(std::size_t systems) {
    if (systems == 1) return false;
    try {
      if (!std::exchange(has_tried_sharing_, true)) bundled_ = vectors_for(bundle_width);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::memory) throw;
    }
    return bundled_.data() != nullptr;
  }

  Allocator& memory_;
  Scaling<Wide> scaling_;
  StoredLevels<ContextType, Scalar> stored_;
  VectorSum<ContextType> sum_;
  Buffer<Input> inputs_;
  Buffer<Scalar> alone_;
  Buffer<Scalar> bundled_;
  bool has_tried_sharing_ = false;
};

}  // namespace warpsolve::detail::multigrid
