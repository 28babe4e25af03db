#include "apps/bench/imaging.hpp"

#include <cmath>

#include "apps/bench/fixture.hpp"
#include "apps/bench/median.hpp"
#include "kernels/core/with_scalar.hpp"

namespace warpsolve::bench {
namespace {

constexpr double microseconds = 1e6;

/// A solver whose b is the image of a disc, so that the terms have edges to act on.
template <class T>
class Scanner {
 public:
  Scanner(const workloads::Workload& workload, Backend backend, Card& card)
      : fixture_(workload.name, workloads::build<T>(workload), card.memory()),
        solver_(fixture_.view(), {.backend = backend}),
        b_(card.memory().template uninitialised<T>(solver_.rows())) {
    const auto side = static_cast<std::int64_t>(std::sqrt(solver_.cols()));
    shape_ = side * side == solver_.cols() ? std::vector{side, side} : std::vector{solver_.cols()};
    std::vector<T> disc(solver_.cols());
    for (std::int64_t j = 0; j < solver_.cols(); ++j) {
      disc[j] =
          3 * std::hypot(j / side - side / 2, j % side - side / 2) < static_cast<double>(side) ? 1.0F : 0.1F;
    }
    solver_.multiply(disc, b());
  }

  [[nodiscard]] const std::vector<std::int64_t>& shape() const { return shape_; }
  [[nodiscard]] double squared_norm() { return detail::squared_magnitude(solver_.matrix_norm()); }

  struct Cost {
    double iteration;
    double setup;  ///< What the first solve took beyond the others.
    std::string plan;
  };
  Cost cost(SolveOptions options) {
    options.iterations = fixture_.is_small() ? 4000 : 100;
    const auto solve = [&] { return fixture_.timed_solve(solver_, b(), fixture_.x(), options); };
    const double first = solve();
    const double later = median_of(3, solve);
    const double iteration = later / static_cast<double>(*options.iterations);
    options.iterations = 0;
    return {iteration, first - later, solver_.solve(b(), fixture_.x(), options).setup.plan};
  }

 private:
  [[nodiscard]] DeviceSpan<T> b() const { return {b_.data(), static_cast<std::size_t>(b_.size())}; }

  Fixture<T> fixture_;
  Solver<T> solver_;
  detail::Buffer<T> b_;
  std::vector<std::int64_t> shape_;
};

/// `options_for(scanner)` gives what is timed beside the plain iteration.
MethodResult compare(const workloads::Workload& workload, Backend backend, Card& card,
                     const auto& options_for) {
  return detail::with_scalar(workload.scalar, [&]<class T>(T /*scalar*/) {
    Scanner<T> scanner(workload, backend, card);
    const double plain = scanner.cost({}).iteration;
    MethodResult result{workload.name, "", {{"plain_us", microseconds * plain}}};
    for (const auto& [name, options] : options_for(scanner)) {
      const auto [iteration, setup, plan] = scanner.cost(options);
      result.plan = plan;
      result.figures.push_back({name + "_us", microseconds * iteration});
      result.figures.push_back({name + "_in_plains", iteration / plain, true});
      result.figures.push_back({name + "_setup_ms", 1e3 * setup});
    }
    return result;
  });
}

using Named = std::vector<std::pair<std::string, SolveOptions>>;

}  // namespace

MethodResult time_total_variation(const workloads::Workload& workload, Backend backend, Card& card) {
  return compare(workload, backend, card, [](auto& scanner) {
    return Named{{"tv", {.shape = scanner.shape(), .tv = 1e-3 * scanner.squared_norm()}}};
  });
}

MethodResult time_real_x(const workloads::Workload& workload, Backend backend, Card& card) {
  return compare(workload, backend, card,
                 [](auto& /*scanner*/) { return Named{{"real", {.lower = 0.0, .real = true}}}; });
}

MethodResult time_subsets(const workloads::Workload& workload, Backend backend, Card& card) {
  return compare(workload, backend, card, [](auto& /*scanner*/) {
    return Named{{"sart", {.method = Method::sirt, .subsets = 16}},
                 {"osem", {.method = Method::mlem, .subsets = 16}}};
  });
}

}  // namespace warpsolve::bench
