#include "tests/cones/samples.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/support/refusal.hpp"

namespace warpsolve::testing {

Sizes every_kind_of_size() {
  return {3, 1, 2, 4, 257, 5, 40, 4097, 1, 200, 56, 256, 1100, 4096, 17, 17000, 512, 2, 130};
}

Sizes random_sizes(int count, std::int64_t longest, unsigned seed) {
  std::mt19937 generator(seed);
  Sizes sizes(count);
  for (auto& size : sizes)
    size = std::llround(std::pow(longest, std::uniform_real_distribution()(generator)));
  return sizes;
}

template <class T>
Sample<T>::Sample(const Sizes& sizes, const ConeOptions& options)
    : cones(sizes, options), starts_(sizes.size() + 1) {
  std::partial_sum(sizes.begin(), sizes.end(), starts_.begin() + 1);
}

template <class T>
std::vector<T> Sample<T>::random(double scale) {
  Flat x(starts_.back());
  for (T& element : x) element = static_cast<T>(scale * (static_cast<double>(generator_()) * 0x1p-63 - 1));
  return x;
}

template <class T>
std::vector<T> Sample<T>::interior(double gap, double scale) {
  Flat x = random(scale);
  for (std::int64_t k = 0; k < cones.count(); ++k) {
    const oracle::Real norm = oracle::tail_norm(cone(x, k));
    T& head = x[starts_[k]];
    head = static_cast<T>((norm > 0 ? norm : scale) * (1 + gap * (1 + std::fabs(head) / scale)));
  }
  return x;
}

template <class T>
std::vector<T> Sample<T>::blank() const {
  return Flat(starts_.back(), std::numeric_limits<T>::quiet_NaN());
}

template <class T>
oracle::Vector Sample<T>::cone(const Flat& x, std::int64_t index) const {
  oracle::Vector part(starts_[index + 1] - starts_[index]);
  std::copy_n(x.begin() + starts_[index], part.size(), std::begin(part));
  return part;
}

template <class T>
double Sample<T>::error(const Flat& x, const std::function<oracle::Vector(std::int64_t)>& expected) const {
  double worst = 0;
  for (std::int64_t k = 0; k < cones.count(); ++k) {
    const oracle::Vector wanted = expected(k);
    const oracle::Real apart = oracle::norm(cone(x, k) - wanted);
    if (std::isnan(apart)) return infinity;
    if (apart > 0) worst = std::max(worst, static_cast<double>(apart / oracle::norm(wanted)));
  }
  return worst;
}

template <class T>
double Sample<T>::error(const Flat& x, const Flat& expected) const {
  return error(x, [&](std::int64_t k) { return cone(expected, k); });
}

template class Sample<float>;
template class Sample<double>;

::testing::AssertionResult refuses(const std::function<void()>& call, const std::string& cause) {
  const std::string message = refusal_of(call);
  if (message.find(cause) != std::string::npos) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << "it said: " << message;
}

}  // namespace warpsolve::testing
