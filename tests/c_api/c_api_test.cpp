// What only a caller in C can get wrong. tests/python reaches the rest through the same functions.
#include <gmock/gmock.h>
#include <warpsolve/warpsolve.h>

#include <array>
#include <cfenv>
#include <cmath>
#include <cstdint>
#include <span>
#include <string>
#include <thread>
#include <vector>

namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;

warpsolve_array array(std::vector<double>& v) { return {v.data(), std::ssize(v), WARPSOLVE_FLOAT64, 0}; }
warpsolve_array array(std::vector<float>& v) { return {v.data(), std::ssize(v), WARPSOLVE_FLOAT32, 0}; }
warpsolve_array array(std::vector<std::int64_t>& v) { return {v.data(), std::ssize(v), WARPSOLVE_INT64, 0}; }

void expect_failure(warpsolve_code code, warpsolve_code expected, const char* words) {
  EXPECT_EQ(code, expected) << words;
  EXPECT_THAT(warpsolve_message(), HasSubstr(words));
}

/// [2 1; 0 4], indexed from 1.
class CInterface : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_EQ(warpsolve_options_create(&options), WARPSOLVE_OK);
    ASSERT_EQ(warpsolve_solver_create(&solver, &matrix, nullptr), WARPSOLVE_OK);
  }
  void TearDown() override {
    warpsolve_summary_destroy(summary);
    warpsolve_solver_destroy(solver);
    warpsolve_options_destroy(options);
  }
  warpsolve_code solve() { return warpsolve_solve(solver, array(b), array(x), options, &summary); }

  std::vector<std::int64_t> offsets{1, 3, 4};
  std::vector<std::int64_t> columns{1, 2, 2};
  std::vector<double> values{2, 1, 4};
  warpsolve_csr matrix{2, 2, array(offsets), array(columns), array(values), 1};
  std::vector<double> b{4, 8};
  std::vector<double> x{-7, -7};
  warpsolve_options* options = nullptr;
  warpsolve_solver* solver = nullptr;
  warpsolve_summary* summary = nullptr;
};

TEST_F(CInterface, SolvesFromOneBasedArraysWithNoOptionsAndNoSummary) {
  ASSERT_EQ(warpsolve_solve(solver, array(b), array(x), nullptr, nullptr), WARPSOLVE_OK);
  EXPECT_THAT(x, ElementsAre(DoubleNear(1, 1e-9), DoubleNear(2, 1e-9)));
}

TEST_F(CInterface, ARealMatrixTakesComplexVectorsOnlyIfAsked) {
  std::vector<double> in{1, 2, 3, 4};
  std::vector<double> out(4);
  const auto multiply = [&](warpsolve_solver* by) {
    return warpsolve_multiply(by, {in.data(), 2, WARPSOLVE_COMPLEX128, 0},
                              {out.data(), 2, WARPSOLVE_COMPLEX128, 0});
  };
  expect_failure(multiply(solver), WARPSOLVE_WRONG_TYPE, "must be float64");
  warpsolve_solver_destroy(solver);
  ASSERT_EQ(warpsolve_solver_create_complex(&solver, &matrix, nullptr), WARPSOLVE_OK);
  values[2] = 5;
  ASSERT_EQ(warpsolve_solver_replace_values(solver, &matrix), WARPSOLVE_OK);
  ASSERT_EQ(multiply(solver), WARPSOLVE_OK);
  EXPECT_THAT(out, ElementsAre(5, 8, 15, 20));
  std::vector<float> single{2, 1, 4};
  matrix.values = array(single);
  expect_failure(warpsolve_solver_replace_values(solver, &matrix), WARPSOLVE_WRONG_TYPE,
                 "must be complex128");
}

TEST_F(CInterface, TakesAPreconditionerAndGivesItUp) {
  std::vector<double> inverse_values{0.5, -0.125, 0.25};
  const warpsolve_csr inverse{2, 2, array(offsets), array(columns), array(inverse_values), 1};
  ASSERT_EQ(warpsolve_solver_set_preconditioner(solver, &inverse), WARPSOLVE_OK);
  ASSERT_EQ(warpsolve_precondition(solver, array(b), array(x), nullptr), WARPSOLVE_OK);
  EXPECT_THAT(x, ElementsAre(1, 2));
  ASSERT_EQ(solve(), WARPSOLVE_OK);
  double iterations = 0;
  ASSERT_EQ(warpsolve_summary_number(summary, 0, "iterations", &iterations), WARPSOLVE_OK);
  EXPECT_EQ(iterations, 1);

  ASSERT_EQ(warpsolve_solver_set_preconditioner(solver, nullptr), WARPSOLVE_OK);
  ASSERT_EQ(warpsolve_precondition(solver, array(b), array(x), nullptr), WARPSOLVE_OK);
  EXPECT_THAT(x, ElementsAre(4, 8));
}

TEST_F(CInterface, NearNullVectorsAskForMultigridAndMustSuitTheSolver) {
  std::vector<double> constant{1, 1};
  ASSERT_EQ(warpsolve_options_set_array(options, "near-null", array(constant)), WARPSOLVE_OK);
  ASSERT_EQ(solve(), WARPSOLVE_OK);
  EXPECT_THAT(x, ElementsAre(DoubleNear(1, 1e-9), DoubleNear(2, 1e-9)));
  const char* sizes = nullptr;
  ASSERT_EQ(warpsolve_summary_text(summary, 0, "level_sizes", &sizes), WARPSOLVE_OK);
  EXPECT_STREQ(sizes, "2");

  std::vector<float> narrow{1, 1};
  ASSERT_EQ(warpsolve_options_set_array(options, "near-null", array(narrow)), WARPSOLVE_OK);
  expect_failure(warpsolve_solve(solver, array(b), array(x), options, nullptr), WARPSOLVE_INVALID_INPUT,
                 "hold float32");
}

TEST_F(CInterface, NoAnswerIsACodeOfItsOwnAndStillHasASummary) {
  ASSERT_EQ(warpsolve_options_set(options, "method", "landweber"), WARPSOLVE_OK);
  ASSERT_EQ(warpsolve_options_set_number(options, "max-iterations", 2), WARPSOLVE_OK);
  expect_failure(solve(), WARPSOLVE_NO_ANSWER, "iteration_limit");
  double number = 0;
  ASSERT_EQ(warpsolve_summary_number(summary, 0, "residual_norm", &number), WARPSOLVE_OK);
  EXPECT_NEAR(number, std::hypot(4 - 2 * x[0] - x[1], 8 - 4 * x[1]), 1e-12);
  ASSERT_EQ(warpsolve_summary_number(summary, 0, "condition_estimate", &number), WARPSOLVE_OK);
  EXPECT_TRUE(std::isnan(number));
  expect_failure(warpsolve_summary_number(summary, 1, "step", &number), WARPSOLVE_INVALID_INPUT,
                 "no column 1");
  expect_failure(warpsolve_summary_number(summary, 0, "steps", &number), WARPSOLVE_INVALID_INPUT,
                 "not one of has_answer");
  expect_failure(warpsolve_summary_history(summary, 0, "residual_norm", array(x)), WARPSOLVE_INVALID_INPUT,
                 "the history has 0");
}

TEST_F(CInterface, ABadArrayIsRefusedAndNothingIsWritten) {
  const auto solve_for = [&](warpsolve_array rhs) {
    return warpsolve_solve(solver, rhs, array(x), options, &summary);
  };
  std::vector<float> single{4, 8};
  expect_failure(solve_for(array(single)), WARPSOLVE_WRONG_TYPE, "b is float32, but must be float64");
  expect_failure(solve_for({b.data(), 2, 0, 0}), WARPSOLVE_WRONG_TYPE, "no type's code");
  expect_failure(solve_for({b.data(), -2, WARPSOLVE_FLOAT64, 0}), WARPSOLVE_INVALID_INPUT, "negative");
  expect_failure(solve_for({b.data(), 1, WARPSOLVE_FLOAT64, 0}), WARPSOLVE_INVALID_INPUT, "has 2 rows");
  expect_failure(solve_for({nullptr, 2, WARPSOLVE_FLOAT64, 0}), WARPSOLVE_INVALID_INPUT, "null");
  expect_failure(solve_for({b.data(), 2, WARPSOLVE_FLOAT64, 7}), WARPSOLVE_INVALID_INPUT, "memory of b");
  expect_failure(solve_for({reinterpret_cast<char*>(b.data()) + 1, 2, WARPSOLVE_FLOAT64, 0}),
                 WARPSOLVE_INVALID_INPUT, "aligned");
  expect_failure(warpsolve_solve_many(solver, -1, array(b), array(x), options, &summary),
                 WARPSOLVE_INVALID_INPUT, "negative");
  EXPECT_EQ(summary, nullptr);
  EXPECT_THAT(x, ElementsAre(-7, -7));
}

TEST_F(CInterface, NullPointersAreRefused) {
  double number = 0;
  warpsolve_solver* other = solver;
  for (const warpsolve_code code :
       {warpsolve_options_create(nullptr), warpsolve_options_set(nullptr, "tol", "0"),
        warpsolve_options_set(options, nullptr, "0"), warpsolve_options_set(options, "tol", nullptr),
        warpsolve_solver_create(&other, nullptr, nullptr), warpsolve_solver_replace_values(solver, nullptr),
        warpsolve_solve(nullptr, array(b), array(x), nullptr, nullptr),
        warpsolve_multiply(nullptr, array(b), array(x)), warpsolve_solver_number(solver, "rows", nullptr),
        warpsolve_summary_number(nullptr, 0, "step", &number),
        warpsolve_cones_margin(nullptr, array(x), &number)})
    expect_failure(code, WARPSOLVE_INVALID_INPUT, "null pointer");
  EXPECT_EQ(other, nullptr);
}

TEST_F(CInterface, ARefusedOptionLeavesTheOthersAlone) {
  ASSERT_EQ(warpsolve_options_set(options, "upper", "1.5"), WARPSOLVE_OK);
  expect_failure(warpsolve_options_set(options, "upper", "many"), WARPSOLVE_INVALID_INPUT, "upper: 'many'");
  expect_failure(warpsolve_options_set(options, "precision", "single"), WARPSOLVE_INVALID_INPUT,
                 "not one of");
  expect_failure(warpsolve_options_set_array(options, "upper", array(offsets)), WARPSOLVE_WRONG_TYPE,
                 "int64");
  expect_failure(warpsolve_options_set_array(options, "tol", array(b)), WARPSOLVE_INVALID_INPUT, "no array");
  ASSERT_EQ(solve(), WARPSOLVE_OK);
  EXPECT_THAT(x, ElementsAre(DoubleNear(1.25, 1e-8), 1.5));
}

TEST_F(CInterface, NothingThatACallbackThrowsGetsOut) {
  const warpsolve_progress thrower = [](void*, std::int64_t, std::int64_t, double, double) -> std::int32_t {
    throw 1;  // NOLINT(bugprone-std-exception-baseclass): the case under test.
  };
  ASSERT_EQ(warpsolve_options_set_progress(options, thrower, nullptr), WARPSOLVE_OK);
  expect_failure(solve(), WARPSOLVE_CALLBACK_FAILED, "threw");
  ASSERT_EQ(warpsolve_options_set_progress(options, nullptr, nullptr), WARPSOLVE_OK);
  EXPECT_EQ(solve(), WARPSOLVE_OK);
}

TEST_F(CInterface, AFailingProductIsReportedWithItsCode) {
  const warpsolve_product failing = [](void*, const void*, void*, void*) { return 42; };
  const warpsolve_operator a{2, 2, WARPSOLVE_FLOAT64, WARPSOLVE_HOST, failing, failing, nullptr};
  warpsolve_solver* other = nullptr;
  expect_failure(warpsolve_solver_create_from_operator(&other, &a, nullptr), WARPSOLVE_CALLBACK_FAILED,
                 "returned 42");
}

TEST_F(CInterface, TheCallersFloatingPointTrapsAreSetAsideAndRestored) {
  constexpr int traps = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW;
  b = {0, 0};
  if (feenableexcept(traps) < 0) GTEST_SKIP() << "this processor has no floating-point traps";
  const warpsolve_code code = solve();
  EXPECT_EQ(fedisableexcept(traps), traps);
  EXPECT_EQ(code, WARPSOLVE_OK);
}

TEST_F(CInterface, EachThreadHasItsOwnMessage) {
  expect_failure(warpsolve_options_set(options, "tol", "2"), WARPSOLVE_INVALID_INPUT, "tolerance");
  std::thread([] {
    expect_failure(warpsolve_options_create(nullptr), WARPSOLVE_INVALID_INPUT, "null");
  }).join();
  EXPECT_THAT(warpsolve_message(), HasSubstr("tolerance"));
}

TEST_F(CInterface, APriorWithAFactorForEachElement) {
  std::vector<double> prior{5, 100};
  std::vector<double> factors{0.5, 0};
  ASSERT_EQ(warpsolve_options_set_number(options, "damp", 2), WARPSOLVE_OK);
  ASSERT_EQ(warpsolve_options_set_array(options, "prior", array(prior)), WARPSOLVE_OK);
  ASSERT_EQ(warpsolve_options_set_array(options, "damp_factors", array(factors)), WARPSOLVE_OK);
  ASSERT_EQ(solve(), WARPSOLVE_OK);
  // [5 2; 2 17] x = [13; 36].
  EXPECT_THAT(x, ElementsAre(DoubleNear(149. / 81, 1e-8), DoubleNear(154. / 81, 1e-8)));
}

TEST_F(CInterface, OneRightHandSideServesAListOfDampings) {
  std::vector<double> dampings{0, 1};
  ASSERT_EQ(warpsolve_options_set_array(options, "dampings", array(dampings)), WARPSOLVE_OK);
  expect_failure(warpsolve_solve_many(solver, 1, array(b), array(x), options, &summary),
                 WARPSOLVE_INVALID_INPUT, "2 columns");
  x.resize(4);
  ASSERT_EQ(warpsolve_solve_many(solver, 1, array(b), array(x), options, &summary), WARPSOLVE_OK);
  // [5 2; 2 18] x = [8; 36] for the second.
  EXPECT_THAT(x, ElementsAre(DoubleNear(1, 1e-8), DoubleNear(2, 1e-8), DoubleNear(72. / 86, 1e-8),
                             DoubleNear(164. / 86, 1e-8)));
  double damp = 0;
  ASSERT_EQ(warpsolve_summary_number(summary, 1, "damp", &damp), WARPSOLVE_OK);
  EXPECT_EQ(damp, 1);
}

TEST_F(CInterface, TheLatestFormOfSubsetsHolds) {
  std::vector<std::int64_t> subsets{1, 0};
  const auto subsets_used = [&] {
    warpsolve_summary_destroy(summary);
    EXPECT_EQ(solve(), WARPSOLVE_OK);
    double count = 0;
    EXPECT_EQ(warpsolve_summary_number(summary, 0, "subsets", &count), WARPSOLVE_OK);
    return count;
  };
  ASSERT_EQ(warpsolve_options_set(options, "method", "sirt"), WARPSOLVE_OK);
  ASSERT_EQ(warpsolve_options_set(options, "iterations", "1"), WARPSOLVE_OK);
  ASSERT_EQ(warpsolve_options_set(options, "subsets", "1"), WARPSOLVE_OK);
  ASSERT_EQ(warpsolve_options_set_array(options, "subsets", array(subsets)), WARPSOLVE_OK);
  subsets = {0, 0};
  EXPECT_EQ(subsets_used(), 2);
  EXPECT_THAT(x, ElementsAre(DoubleNear(2. / 3, 1e-12), DoubleNear(8. / 3, 1e-12)));
  ASSERT_EQ(warpsolve_options_set(options, "subsets", "1"), WARPSOLVE_OK);
  EXPECT_EQ(subsets_used(), 1);
}

TEST_F(CInterface, AProxAddsItsTermOrFailsTheSolveWithItsCode) {
  // Of |x|^2 / 2.
  const warpsolve_prox shrink = [](void* code, warpsolve_array z, double step, void* /*stream*/) {
    EXPECT_EQ(z.type, WARPSOLVE_FLOAT64);
    for (double& element : std::span(static_cast<double*>(z.data), z.size)) element /= 1 + step;
    return *static_cast<std::int32_t*>(code);
  };
  std::int32_t code = 42;
  expect_failure(warpsolve_options_set_prox(options, shrink, 7, &code), WARPSOLVE_INVALID_INPUT, "memory");
  ASSERT_EQ(warpsolve_options_set_prox(options, shrink, WARPSOLVE_HOST, &code), WARPSOLVE_OK);
  expect_failure(solve(), WARPSOLVE_CALLBACK_FAILED, "prox callback returned 42");
  code = 0;
  ASSERT_EQ(solve(), WARPSOLVE_OK);
  EXPECT_THAT(x, ElementsAre(DoubleNear(72. / 86, 1e-4), DoubleNear(164. / 86, 1e-4)));
}

TEST_F(CInterface, AnAssembledMatrixIsAnOperandForTheNextCall) {
  std::vector<std::int64_t> shape{2};
  warpsolve_matrix* gradient = nullptr;
  warpsolve_matrix* stacked = nullptr;
  ASSERT_EQ(warpsolve_matrix_gradient(&gradient, array(shape), WARPSOLVE_FLOAT64, WARPSOLVE_HOST, nullptr),
            WARPSOLVE_OK);
  std::array<warpsolve_csr, 2> blocks{matrix};
  ASSERT_EQ(warpsolve_matrix_csr(gradient, &blocks[1]), WARPSOLVE_OK);
  expect_failure(warpsolve_matrix_stack(&stacked, 0, blocks.data(), nullptr, nullptr),
                 WARPSOLVE_INVALID_INPUT, "0 blocks");
  expect_failure(warpsolve_matrix_stack(&stacked, 2, nullptr, nullptr, nullptr), WARPSOLVE_INVALID_INPUT,
                 "null pointer");
  ASSERT_EQ(warpsolve_matrix_stack(&stacked, 2, blocks.data(), nullptr, nullptr), WARPSOLVE_OK);
  warpsolve_matrix_destroy(gradient);
  ASSERT_EQ(warpsolve_matrix_csr(stacked, &matrix), WARPSOLVE_OK);
  warpsolve_solver_destroy(solver);
  ASSERT_EQ(warpsolve_solver_create(&solver, &matrix, nullptr), WARPSOLVE_OK);
  warpsolve_matrix_destroy(stacked);
  std::vector<double> product(3);
  ASSERT_EQ(warpsolve_multiply(solver, array(b), array(product)), WARPSOLVE_OK);
  EXPECT_THAT(product, ElementsAre(16, 32, 4));
}

TEST_F(CInterface, ConesCheckTheirType) {
  warpsolve_cones* cones = nullptr;
  expect_failure(warpsolve_cones_create_uniform(&cones, WARPSOLVE_COMPLEX64, 1, 2, nullptr),
                 WARPSOLVE_WRONG_TYPE, "float32 or float64");
  ASSERT_EQ(warpsolve_cones_create_uniform(&cones, WARPSOLVE_FLOAT32, 1, 2, nullptr), WARPSOLVE_OK);
  expect_failure(warpsolve_cones_fill_identity(cones, array(x)), WARPSOLVE_WRONG_TYPE, "must be float32");
  warpsolve_cones_destroy(cones);
}

}  // namespace
