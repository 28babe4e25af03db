// The proximal map of tv sum_j |(D x)_j| with the separable terms, through its dual: Beck and Teboulle, "Fast
// gradient-based algorithms for constrained total variation image denoising and deblurring problems". The
// dual q has a vector for each axis, is zero across the far edges, and keeps |q_j| <= tv:
//
//     x(q) = the separable map of z - omega D^H q        q+ = the projection of q + sigma D x(q) / omega
#pragma once

#include "solver/methods/common/proximal.hpp"

namespace warpsolve::detail {

/// A GPU has a reciprocal root, for a third of the work.
WARPSOLVE_HD double over_root(double numerator, double squared) {
#ifdef __CUDA_ARCH__
  return numerator * rsqrt(squared);
#else
  return numerator / std::sqrt(squared);
#endif
}

/// The commonest grid gets code with no test of its axes.
template <class T, bool IsPlane = false>
struct Variation {
  using Real = RealOf<T>;
  using Dual = std::array<T, most_axes>;

  ImageShape image;
  const T* z;
  std::array<T*, most_axes> q;
  TermArrays<T> arrays;

  [[nodiscard]] WARPSOLVE_HD bool has_axis(int axis) const { return axis < (IsPlane ? 2 : image.axes); }
  /// |D|^2 is under this.
  [[nodiscard]] WARPSOLVE_HD Real squared_norm() const { return static_cast<Real>(4 * image.axes); }

  /// z - omega D^H q
  [[nodiscard]] WARPSOLVE_HD T shifted(int j, Real omega) const {
    T divergence{};
    for (int axis = 0; axis < most_axes; ++axis) {
      if (!has_axis(axis)) break;
      // Before a near edge lies another line's far edge.
      const int before = j - image.strides[axis];
      const T inflow = q[axis][before < 0 ? j : before];
      divergence += q[axis][j] - (before < 0 ? Real{0} : Real{1}) * inflow;
    }
    return z[j] + omega * divergence;
  }
  [[nodiscard]] WARPSOLVE_HD T primal(int j, Real omega, const Terms& terms) const {
    return separable_map(shifted(j, omega), omega, j, terms, arrays);
  }

  /// The projection of q_j + step (D u)_j, where u(k) = finish(k, load(k)). All the loads come first, since a
  /// GPU would wait for each that follows a branch.
  template <class Load, class Finish>
  [[nodiscard]] WARPSOLVE_HD Dual ascend(int j, Real step, double radius, Load load, Finish finish) const {
    std::array<int, most_axes> places{};
    std::array<decltype(load(j)), most_axes> loaded{};
    Dual next{};
    const auto own = load(j);
    for (int axis = 0; axis < most_axes; ++axis) {
      if (!has_axis(axis)) break;
      // At a far edge the difference is zero, and so the dual stays zero.
      places[axis] = j + (image.has_next(j, axis) ? image.strides[axis] : 0);
      loaded[axis] = load(places[axis]);
      next[axis] = q[axis][j];
    }
    const T here = finish(j, own);
    double squared = 0;
    for (int axis = 0; axis < most_axes; ++axis) {
      if (!has_axis(axis)) break;
      next[axis] += (places[axis] == j ? 0 : step) * (finish(places[axis], loaded[axis]) - here);
      squared += squared_magnitude(next[axis]);
    }
    const auto factor = static_cast<Real>(squared > radius * radius ? over_root(radius, squared) : 1);
    for (T& part : next) part = factor * part;
    return next;
  }
};

/// The dual steps in an iteration of a run that stops early, and of one that goes to a tolerance. The dual is
/// what converges last, and its steps cost little beside most matrices.
inline constexpr int few_dual_steps = 4;
inline constexpr int many_dual_steps = 20;

/// A method with total variation keeps its dual in the column vectors from this one on.
inline constexpr int first_dual_vector = 1;

/// The dual's vectors, or the spare set that follows them.
template <class T>
std::array<T*, most_axes> dual_vectors(const Operands<T>& o, bool spare = false) {
  std::array<T*, most_axes> vectors{};
  for (int axis = 0; axis < o.image.axes; ++axis)
    vectors[axis] = o.column_vectors[first_dual_vector + (spare ? o.image.axes : 0) + axis];
  return vectors;
}

template <bool IsPlane = false, class T>
Variation<T, IsPlane> variation_of(const Operands<T>& o) {
  return {o.image, o.spare, dual_vectors(o), o.arrays};
}

}  // namespace warpsolve::detail
