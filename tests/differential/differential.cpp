// Holds statuses, warnings and error estimates to the truth, over seeded problems. WARPSOLVE_PROBLEMS sets
// how many each scalar type gets, WARPSOLVE_FIRST_SEED where they begin, and WARPSOLVE_LIST lists the
// noteworthy.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdlib>

#include "tests/differential/cases.hpp"
#include "tests/support/subject.hpp"

namespace warpsolve::testing {
namespace {

std::uint64_t setting(const char* name, std::uint64_t otherwise) {
  const char* text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets it.
  return text != nullptr ? std::stoull(text) : otherwise;
}

/// How often something went wrong, among the problems where it could.
struct Rate {
  const char* name;
  int among = 0;
  int count = 0;

  void add(bool went_wrong, const std::string& story) {
    ++among;
    if (!went_wrong) return;
    ++count;
    if (setting("WARPSOLVE_LIST", 0) != 0) fmt::print("{}: {}\n", name, story);
  }
};

/// A refusal counts as a warning.
Solution solved(const Case& drawn, Subject& subject, bool single) {
  const Reals weights(drawn.weights, single);
  SolveOptions options = drawn.options;
  if (drawn.weights.size() > 0) options.weights = weights.weights();
  try {
    return subject.solve(drawn.b, options, drawn.start);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::invalid_input) throw;
    return {{.warnings = {error.what()}}, 0 * drawn.right};
  }
}

TEST_P(Differential, NoAnswerIsSilentlyWrong) {
  Rate silent{"silently wrong, within the assured condition"};
  Rate silent_beyond{"silently wrong, beyond it"};
  Rate underestimated{"estimate under a tenth of the error"};
  Rate alarmed{"easy and accurate, but warned of"};
  Rate swamped{"swamped by damping and accurate, but warned of"};
  Rate missed{"well conditioned, but not solved by default"};
  const std::uint64_t first = setting("WARPSOLVE_FIRST_SEED", 0);
  std::uint64_t left = setting("WARPSOLVE_PROBLEMS", 400);
  for (std::uint64_t seed = first; left > 0; ++seed) {
    const std::optional<Case> drawn = draw_case(seed, single(), complex());
    if (!drawn) continue;
    --left;
    const Solution found = solved(*drawn, *prepare(drawn->a), single());
    const Summary& summary = found.summary;
    const double error = (found.x - drawn->right).stableNorm() / drawn->right.stableNorm();
    const std::string story =
        fmt::format("seed {}: {}condition {:.1e}; {} by {} after {}, error {:.1e}, estimate {:.1e} {:.90}",
                    seed, drawn->description, drawn->condition, to_string(summary.status),
                    to_string(summary.method), summary.iterations, error, summary.error_estimate.value_or(-1),
                    fmt::format("{}", fmt::join(summary.warnings, " | ")));
    const bool is_clean = summary.status == Status::converged && summary.warnings.empty();
    (drawn->condition < (single() ? 1e2 : 1e6) ? silent : silent_beyond)
        .add(is_clean && !(error <= 1e-2), story);
    if (summary.has_answer() && summary.error_estimate)
      underestimated.add(*summary.error_estimate < error / 10, story);
    if (!drawn->is_fair || drawn->condition > 1e2) continue;
    if (drawn->options.method == Method::automatic && !drawn->is_swamped)
      missed.add(!summary.has_answer() || !(error <= (single() ? 1e-2 : 1e-5)), story);
    if (summary.has_answer() && error <= 10 * default_tolerance() && !drawn->has_no_exact_solution)
      (drawn->is_swamped ? swamped : alarmed).add(!is_clean, story);
  }
  for (const Rate& rate : {silent, silent_beyond, underestimated, alarmed, swamped, missed})
    fmt::print("{}: {} of {}\n", rate.name, rate.count, rate.among);
  EXPECT_EQ(silent.count, 0);
  // One more, since a slice is too small to measure a rate.
  EXPECT_LE(underestimated.count, 1 + underestimated.among / 100);
  // Over all four scalar types, that is one in a thousand.
  EXPECT_LE(alarmed.count, 1 + alarmed.among / (single() ? 600 : 5000));
  EXPECT_LE(missed.count, 1 + missed.among / 1000);
}

TEST_P(Differential, FactorsHideNoSmallSingularValueFromTheEstimate) {
  if (single() || complex()) GTEST_SKIP() << "the problem is drawn in double";
  const std::optional<Case> drawn = draw_case(3566, false, false);
  if (!drawn) FAIL();
  const auto [summary, x] = solved(*drawn, *prepare(drawn->a), false);
  EXPECT_GE(summary.error_estimate.value_or(0), (x - drawn->right).stableNorm() / drawn->right.stableNorm());
}

}  // namespace
}  // namespace warpsolve::testing
