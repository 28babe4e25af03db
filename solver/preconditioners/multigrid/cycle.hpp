// The V-cycle, with weighted Jacobi passes before and after each coarse correction. It only queues kernels,
// so a graph can capture it, and it is Hermitian and positive definite where the hierarchy is.
#pragma once

#include <array>
#include <warpsolve/error.hpp>

#include "kernels/core/iteration.hpp"
#include "solver/preconditioners/multigrid/finest.hpp"
#include "solver/preconditioners/multigrid/hierarchy.hpp"

namespace warpsolve::detail::multigrid {

/// So many systems go through the cycle on one read of each matrix. In single precision, a gather then fills
/// half of the sector that it fetches.
inline constexpr int bundle_width = 4;

/// One element of each of Width systems' vectors.
template <class Scalar, int Width>
struct alignas(Width * sizeof(Scalar) < 16 ? Width * sizeof(Scalar) : 16) Bundle {
  std::array<Scalar, Width> of{};

  WARPSOLVE_HD Bundle& operator+=(const Bundle& other) {
    for (int s = 0; s < Width; ++s) of[s] += other.of[s];
    return *this;
  }
  friend WARPSOLVE_HD Bundle operator+(Bundle a, const Bundle& b) { return a += b; }
  friend WARPSOLVE_HD Bundle operator-(Bundle a, const Bundle& b) {
    for (int s = 0; s < Width; ++s) a.of[s] = a.of[s] - b.of[s];
    return a;
  }
  friend WARPSOLVE_HD Bundle operator*(Scalar factor, Bundle a) {
    for (int s = 0; s < Width; ++s) a.of[s] = times(factor, a.of[s]);
    return a;
  }
};

struct UntilDone {
  const bool* done;
  WARPSOLVE_HD bool operator()(int /*row*/) const { return done == nullptr || !*done; }
};

template <class ContextType, class Scalar>
struct StoredLevels {
  std::vector<Level<ContextType, Scalar>> levels;
  /// Its rounding would be amplified by its condition number, and it is small, so it stays in double.
  std::optional<Rows<ContextType, WideOf<Scalar>>> coarsest_inverse;
  bool hermitian;
};

/// One cycle for Width systems.
template <class ContextType, class Scalar, int Width>
struct Descent {
  using Element = Bundle<Scalar, Width>;
  struct Vectors {
    Element* b;
    Element* x;
    Element* spare;
  };

  const StoredLevels<ContextType, Scalar>& stored;
  std::vector<Vectors> vectors;
  UntilDone wanted;
  Stream stream;

  /// On either side of the correction. A second costs little on a small level, and transport leaves even the
  /// first coarse one rough enough to repay it.
  [[nodiscard]] int passes(std::size_t level) const { return level > (stored.hermitian ? 1 : 0) ? 2 : 1; }

  template <class Finish>
  void multiply(const Rows<ContextType, Scalar>& matrix, const Element* in, const Finish& finish) const {
    matrix.loop.on(stream).template reduce_where<Element>(
        wanted, Term{matrix.csr->columns, matrix.csr->values, in}, finish);
  }
  struct Term {
    const int* columns;
    const Scalar* values;
    const Element* in;
    WARPSOLVE_HD Element operator()(int /*row*/, int k) const { return values[k] * in[columns[k]]; }
  };

  void smooth(std::size_t level) {
    Vectors& v = vectors[level];
    multiply(stored.levels[level].a, v.x,
             [v, w = stored.levels[level].weights.data()] WARPSOLVE_IN_CONTEXT(int i, Element product) {
               v.spare[i] = v.x[i] + w[i] * (v.b[i] - product);
             });
    std::swap(v.x, v.spare);
  }

  /// The first pass starts from zero, and so needs no product: whoever writes b makes it.
  struct Load {
    Vectors to;
    const Scalar* weights;
    WARPSOLVE_HD void operator()(int i, const Element& b) const {
      to.b[i] = b;
      if (weights != nullptr) to.x[i] = weights[i] * b;
    }
  };
  [[nodiscard]] Load load(std::size_t level) const {
    return {vectors[level], stored.levels[level].weights.data()};
  }

  void restrict_residual(std::size_t level) {
    const Vectors v = vectors[level];
    multiply(stored.levels[level].a, v.x,
             [v] WARPSOLVE_IN_CONTEXT(int i, Element product) { v.spare[i] = v.b[i] - product; });
    multiply(stored.levels[level].down->restrictor, v.spare, load(level + 1));
  }

  void correct(std::size_t level) {
    multiply(stored.levels[level].down->prolongator, vectors[level + 1].x,
             [x = vectors[level].x] WARPSOLVE_IN_CONTEXT(int i, Element change) { x[i] += change; });
  }

  void solve_coarsest() {
    using Wide = WideOf<Scalar>;
    using Sum = Bundle<Wide, Width>;
    const Vectors v = vectors.back();
    stored.coarsest_inverse->loop.on(stream).template reduce_where<Sum>(
        wanted,
        [v, inverse = stored.coarsest_inverse->csr->pointers()] WARPSOLVE_IN_CONTEXT(int, int k) {
          Sum term;
          for (int s = 0; s < Width; ++s)
            term.of[s] = times(inverse.values[k], convert<Wide>(v.b[inverse.columns[k]].of[s]));
          return term;
        },
        [v] WARPSOLVE_IN_CONTEXT(int i, Sum sum) {
          for (int s = 0; s < Width; ++s) v.x[i].of[s] = convert<Scalar>(sum.of[s]);
        });
  }

  /// Once load(0) has had b. Returns x.
  const Element* run() {
    const std::size_t smoothed = stored.levels.size() - (stored.coarsest_inverse ? 1 : 0);
    for (std::size_t level = 0; level < smoothed; ++level) {
      for (int pass = 1; pass < passes(level); ++pass) smooth(level);
      if (stored.levels[level].down) restrict_residual(level);
    }
    if (stored.coarsest_inverse) solve_coarsest();
    for (std::size_t level = smoothed; level-- > 0;) {
      if (stored.levels[level].down) correct(level);
      for (int pass = 0; pass < passes(level); ++pass) smooth(level);
    }
    return vectors[0].x;
  }
};

/// Takes vectors of T, and works in Scalar.
template <class ContextType, class T, class Scalar>
class Cycle final : public Operator {
 public:
  using Wide = WideOf<T>;

  Cycle(ContextType& context, Scaling<Wide> scaling, StoredLevels<ContextType, Scalar> stored, double seconds)
      : memory_(context.allocator()),
        scaling_(std::move(scaling)),
        stored_(std::move(stored)),
        chunk_offsets_(chunks_of(size())),
        chunks_(context, {chunk_offsets_.data() + 2, chunk_count(), size()}),
        all_chunks_(context, {chunk_offsets_.data(), 1, chunk_count()}),
        largest_(memory_.zeroed<double>(chunk_count() + bundle_width)),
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

  /// Each b is brought near 1 by a power of two, so that any of T's range fits in Scalar's.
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
    double* const units = largest_.data() + chunk_count();
    for (std::size_t s = 0; s < systems.size(); ++s) {
      ends.at(s) = systems[s];
      find_unit(systems[s].in, units + s, stream);
    }
    const auto finest = stored_.levels[0].a.loop.on(stream);
    finest.for_each_row([=, load = descent.load(0), left = scaling_.left.data()] WARPSOLVE_IN_CONTEXT(int i) {
      Element b;
      for (int s = 0; s < Width; ++s) {
        if (ends[s].in != nullptr)
          b.of[s] = convert<Scalar>((1 / units[s]) * times(left[i], convert<Wide>(ends[s].in[i])));
      }
      load(i, b);
    });
    finest.for_each_row([=, x = descent.run(), right = scaling_.right.data()] WARPSOLVE_IN_CONTEXT(int i) {
      for (int s = 0; s < Width; ++s) {
        if (ends[s].out != nullptr)
          ends[s].out[i] = convert<T>(units[s] * (right[i] * convert<Wide>(x[i].of[s])));
      }
    });
  }

  void find_unit(const T* b, double* unit, Stream stream) {
    using Size = Largest<double>;
    double* const of_chunk = largest_.data();
    chunks_.on(stream).template reduce<Size>(
        [=, left = scaling_.left.data()] WARPSOLVE_IN_CONTEXT(int, int i) {
          const Wide value = times(left[i], convert<Wide>(b[i]));
          return Size{std::max(std::fabs(real_part(value)), std::fabs(imaginary_part(value)))};
        },
        [=] WARPSOLVE_IN_CONTEXT(int chunk, Size found) { of_chunk[chunk] = found.value; });
    all_chunks_.on(stream).template reduce<Size>(
        [=] WARPSOLVE_IN_CONTEXT(int, int chunk) { return Size{of_chunk[chunk]}; },
        [=] WARPSOLVE_IN_CONTEXT(int, Size found) {
          *unit = std::ldexp(1.0, std::ilogb(std::fmin(std::fmax(found.value, 0x1p-1000), 0x1p1000)));
        });
  }

 private:
  static constexpr int chunk_length = 4096;

  [[nodiscard]] int size() const { return stored_.levels[0].a.csr->rows; }
  [[nodiscard]] int chunk_count() const { return ceil_div(size(), chunk_length); }

  /// The offsets of the one row of all chunks, and then the chunks' own.
  Buffer<int> chunks_of(int length) {
    std::vector<int> offsets{0, chunk_count()};
    for (std::int64_t start = 0; start < length; start += chunk_length)
      offsets.push_back(static_cast<int>(start));
    offsets.push_back(length);
    Buffer<int> uploaded = memory_.upload(offsets);
    memory_.wait();
    return uploaded;
  }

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
  Buffer<int> chunk_offsets_;
  RowLoop<ContextType> chunks_;
  RowLoop<ContextType> all_chunks_;
  Buffer<double> largest_;  ///< In each chunk, and then each system's unit.
  Buffer<Scalar> alone_;
  Buffer<Scalar> bundled_;
  bool has_tried_sharing_ = false;
};

}  // namespace warpsolve::detail::multigrid
