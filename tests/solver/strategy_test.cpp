// The routes of `automatic`, with nothing solved.
#include "solver/driver/strategy.hpp"

#include <gmock/gmock.h>

#include <string>

#include "tests/support/refusal.hpp"

namespace warpsolve::detail {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::refusal_of;

constexpr MatrixFacts hermitian{.rows = 100, .cols = 100, .epsilon = 1e-16};
constexpr MatrixFacts general{.rows = 100, .cols = 100, .epsilon = 1e-16, .asymmetry = 0.5};
constexpr MatrixFacts tall{.rows = 200, .cols = 100, .epsilon = 1e-16};

MatrixFacts with(MatrixFacts facts, bool MatrixFacts::* fact, bool value) {
  facts.*fact = value;
  return facts;
}

/// Every attempt, if each has that setback.
std::vector<Attempt> attempts(const MatrixFacts& matrix, const SolveOptions& options, Setback setback) {
  std::vector<Attempt> all{first_attempt(matrix, options)};
  while (all.back().tentative && all.size() < 20) all.push_back(next_attempt(matrix, all.back(), setback));
  return all;
}

/// The methods and their preconditioners.
std::string route(const MatrixFacts& matrix, const SolveOptions& options = {},
                  Setback setback = Setback::failed) {
  std::string text;
  std::string last;
  for (const Attempt& attempt : attempts(matrix, options, setback)) {
    std::string name(to_string(attempt.method));
    if (attempt.precondition != Preconditioner::none)
      name.append("+").append(to_string(attempt.precondition));
    if (name != last) text.append(text.empty() ? "" : " ").append(name);
    last = name;
  }
  return text;
}

std::vector<Sides> scalings(const MatrixFacts& matrix, const SolveOptions& options = {},
                            Setback setback = Setback::singular) {
  std::vector<Sides> all;
  for (const Attempt& attempt : attempts(matrix, options, setback)) all.push_back(attempt.scaled);
  return all;
}

TEST(Strategy, FollowsTheShapeAndTheSymmetry) {
  EXPECT_EQ(route(hermitian), "cg minres lsmr");
  EXPECT_EQ(route(hermitian, {}, Setback::singular), "cg lsmr");
  EXPECT_EQ(route(general), "bicgstab lsmr");
  EXPECT_EQ(route(tall), "lsmr");
  EXPECT_EQ(route(with(hermitian, &MatrixFacts::split, true)), "lsmr");
}

TEST(Strategy, GivesUpEachScalingThatWouldChangeTheAnswer) {
  using enum Sides;
  EXPECT_THAT(scalings(general), ElementsAre(both, both, columns, none));
  EXPECT_THAT(scalings(general, {}, Setback::strayed), ElementsAre(both, rows, none));
  EXPECT_EQ(route(hermitian, {}, Setback::strayed), "cg lsmr");
  EXPECT_THAT(scalings(hermitian, {}, Setback::strayed), ElementsAre(both, none, none));
  EXPECT_THAT(scalings(tall), ElementsAre(columns, none));
  EXPECT_THAT(scalings({.rows = 50, .cols = 100, .epsilon = 1e-16}), ElementsAre(rows, none));
  EXPECT_EQ(scalings(general, {.damp = 1}).front(), columns);
  EXPECT_EQ(scalings(general, {.l1 = 1}).front(), columns);
}

TEST(Strategy, NeverScalesWhereTheIteratesAreTheAnswer) {
  for (const SolveOptions& options : {SolveOptions{.method = Method::lsqr},
                                      {.iterations = 5},
                                      {.step = 1},
                                      {.noise = 1},
                                      {.precondition = Preconditioner::none}})
    EXPECT_THAT(scalings(tall, options), ElementsAre(Sides::none));
}

TEST(Strategy, FollowsTheOptions) {
  EXPECT_EQ(route(hermitian, {.damp = 1}), "lsmr");
  EXPECT_EQ(route(hermitian, {.weights = sirt}), "lsmr");
  EXPECT_EQ(route(hermitian, {.noise = 1}), "lsqr");
  EXPECT_EQ(route(hermitian, {.restart = 5}), "gmres");
  EXPECT_EQ(route(general, {.method = Method::bicgstab}), "bicgstab");
  for (const SolveOptions& options :
       {SolveOptions{.iterations = 5}, {.step = 1}, {.momentum = 0}, {.l1 = 1}, {.lower = 0.0}})
    EXPECT_EQ(route(hermitian, options), "landweber");
  EXPECT_EQ(route(hermitian, {.iterations = 5, .precondition = Preconditioner::block}), "cg+block");
}

TEST(Strategy, KeepsAPreconditionerWhereItStillMeansTheSame) {
  EXPECT_EQ(route(hermitian, {.precondition = Preconditioner::diagonal}),
            "cg+diagonal minres+diagonal lsmr+diagonal");
  EXPECT_EQ(route(tall, {.block_size = 3}), "lsmr+block");
  EXPECT_EQ(route(tall, {.method = Method::lsqr, .precondition = Preconditioner::automatic}),
            "lsqr+diagonal");
  const auto users = [](const MatrixFacts& facts) {
    return with(facts, &MatrixFacts::has_users_preconditioner, true);
  };
  EXPECT_EQ(route(users(hermitian)), "cg+user minres+user gmres+user lsmr");
  EXPECT_EQ(route(users(with(hermitian, &MatrixFacts::has_adjoint, false))),
            "cg+user minres+user gmres+user");
  EXPECT_EQ(route(users(general), {.noise = 1}), "gmres+user lsmr");
  EXPECT_THAT(refusal_of([&] { route(users(general), {.damp = 1}); }), HasSubstr("name the method lsmr"));
  EXPECT_EQ(route(users(general)), "gmres+user lsmr");
  EXPECT_EQ(route(users(tall)), "lsmr+user");
  EXPECT_EQ(route(users(tall), {.precondition = Preconditioner::none}), "lsmr");
}

TEST(Strategy, EndsWithoutAnAdjoint) {
  const auto no_adjoint = [](const MatrixFacts& facts) {
    return with(facts, &MatrixFacts::has_adjoint, false);
  };
  EXPECT_EQ(route(no_adjoint(hermitian)), "cg minres");
  EXPECT_EQ(route(no_adjoint(hermitian), {}, Setback::singular), "cg minres");
  EXPECT_EQ(route(no_adjoint(general)), "gmres");
  EXPECT_EQ(route(no_adjoint(general), {.iterations = 5}), "gmres");
  EXPECT_THAT(refusal_of([&] { route(no_adjoint(general), {.l1 = 1}); }),
              HasSubstr("landweber needs the operator's adjoint"));
}

TEST(Strategy, AsksForTheSymmetryOnlyWhereItMatters) {
  EXPECT_TRUE(depends_on_symmetry(general, {}));
  EXPECT_TRUE(depends_on_symmetry(general, {.method = Method::minres}));
  EXPECT_FALSE(depends_on_symmetry(tall, {}));
  for (const SolveOptions& options :
       {SolveOptions{.method = Method::gmres}, {.iterations = 5}, {.damp = 1}, {.noise = 1}})
    EXPECT_FALSE(depends_on_symmetry(general, options));
}

TEST(Strategy, RefusesByName) {
  const MatrixFacts split = with(hermitian, &MatrixFacts::split, true);
  const auto refusal = [](const MatrixFacts& matrix, const SolveOptions& options) {
    return refusal_of([&] { route(matrix, options); });
  };
  EXPECT_THAT(refusal(tall, {.method = Method::gmres}), HasSubstr("gmres needs a square matrix"));
  EXPECT_THAT(refusal(general, {.method = Method::minres}), HasSubstr("minres needs a symmetric matrix"));
  EXPECT_THAT(refusal(split, {.restart = 9}),
              HasSubstr("a restart is for gmres, and gmres does not run over MPI"));
  EXPECT_THAT(refusal(split, {.block_size = 2}), HasSubstr("a block size asks for block"));
  EXPECT_THAT(refusal(split, {.block_size = 2}), HasSubstr("block preconditioner does not run over MPI"));
  EXPECT_THAT(refusal(tall, {.precondition = Preconditioner::user}), HasSubstr("given no preconditioner"));
  EXPECT_THAT(refusal(with(tall, &MatrixFacts::has_users_preconditioner, true), {.l1 = 1}),
              HasSubstr("landweber takes no user preconditioner"));
  const MatrixFacts preconditioned = with(hermitian, &MatrixFacts::has_users_preconditioner, true);
  EXPECT_THAT(refusal(preconditioned, {.block_size = 2}),
              HasSubstr("block size is not for a preconditioner of your own"));
  EXPECT_THAT(refusal(preconditioned, {.method = Method::sirt}), ::testing::EndsWith("use none"));
}

constexpr MatrixFacts large{.rows = 6000, .cols = 6000, .epsilon = 1e-16};

std::vector<Remedy> first_remedies(const MatrixFacts& matrix, const SolveOptions& options = {}) {
  return remedies_of(first_attempt(matrix, options));
}

TEST(Strategy, OnlyAStoredMatrixThatLeavesTheChoiceOpenHasRemedies) {
  using enum Remedy;
  EXPECT_THAT(first_remedies(large), ElementsAre(multigrid, factors));
  EXPECT_THAT(first_remedies(large, {.block_size = 3}), ElementsAre(multigrid, factors));
  EXPECT_THAT(first_remedies(large, {.damp = 1}), ElementsAre(normal_multigrid, normal_factors));
  EXPECT_THAT(first_remedies(hermitian), ElementsAre(factors));
  EXPECT_THAT(first_remedies(tall), ElementsAre(normal_factors));
  constexpr MatrixFacts wide{.rows = 50, .cols = 100, .epsilon = 1e-16};
  EXPECT_THAT(first_remedies(wide), ElementsAre(normal_factors));
  EXPECT_TRUE(first_attempt(wide, {}).keeps_norm);
  EXPECT_FALSE(first_attempt(wide, {.damp = 1}).keeps_norm);
  EXPECT_THAT(first_remedies(wide, {.damp = 1}), ElementsAre(normal_factors));
  EXPECT_THAT(first_remedies(with(large, &MatrixFacts::allows_remedies, false)), ElementsAre());
  EXPECT_THAT(first_remedies(with(large, &MatrixFacts::has_entries, false)), ElementsAre());
  EXPECT_THAT(first_remedies(with(large, &MatrixFacts::split, true)), ElementsAre());
  for (const SolveOptions& options : std::vector<SolveOptions>{{.method = Method::cg},
                                                               {.iterations = 9},
                                                               {.l1 = 1},
                                                               {.noise = 1},
                                                               {.precondition = Preconditioner::none}})
    EXPECT_THAT(first_remedies(large, options), ElementsAre());
}

TEST(Strategy, ARemedyThatFailsHandsBackAndIsNotTriedAgain) {
  using enum Remedy;
  Attempt plain = first_attempt(large, {});
  const Attempt cycled = with_remedy(plain, multigrid);
  EXPECT_EQ(cycled.precondition, Preconditioner::amg);
  EXPECT_THAT(remedies_of(next_attempt(large, cycled, Setback::failed)), ElementsAre(factors));
  const Attempt factorised = with_remedy(cycled, factors);
  EXPECT_EQ(factorised.method, Method::bicgstab);
  plain.remedies = factorised.remedies;
  EXPECT_EQ(next_attempt(large, factorised, Setback::failed), plain);
  EXPECT_THAT(remedies_of(plain), ElementsAre());
}

TEST(Strategy, LeastSquaresReturnsToFactorsOnlyIfTheSystemMayBeRegular) {
  using enum Remedy;
  const Attempt first = first_attempt(general, {});
  EXPECT_THAT(remedies_of(next_attempt(general, first, Setback::failed)),
              ElementsAre(factors, normal_factors));
  EXPECT_THAT(remedies_of(next_attempt(general, first, Setback::singular)), ElementsAre(normal_factors));
  const Attempt after_straying = next_attempt(general, first, Setback::strayed);
  EXPECT_THAT(remedies_of(after_straying), ElementsAre(normal_factors));
  EXPECT_TRUE(after_straying.keeps_norm);
}

TEST(Strategy, NamedInversesServeAnyShape) {
  EXPECT_EQ(route(large, {.precondition = Preconditioner::amg}), "cg+amg minres+amg lsmr");
  EXPECT_EQ(route(general, {.precondition = Preconditioner::amg}), "bicgstab+amg bicgstab lsmr");
  EXPECT_EQ(route(hermitian, {.precondition = Preconditioner::ilu}), "bicgstab+ilu lsmr");
  EXPECT_EQ(route(tall, {.precondition = Preconditioner::amg}), "lsmr+amg");
  EXPECT_EQ(route(tall, {.precondition = Preconditioner::ilu}), "lsmr+ilu");
}

}  // namespace
}  // namespace warpsolve::detail
