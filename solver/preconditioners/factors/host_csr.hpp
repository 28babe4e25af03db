// A square matrix on the host, as the factorisations take it.
#pragma once

#include <complex>
#include <vector>

namespace warpsolve::detail::factors {

struct Pattern {
  std::vector<int> offsets;
  std::vector<int> columns;

  [[nodiscard]] int size() const { return static_cast<int>(offsets.size()) - 1; }
  bool operator==(const Pattern&) const = default;
};

/// Of double or std::complex<double>.
template <class Scalar>
struct HostCsr : Pattern {
  std::vector<Scalar> values;
};

}  // namespace warpsolve::detail::factors
