// How much device memory a solver holds, and what it does with too little.
#include <gmock/gmock.h>

#include <warpsolve/eigen.hpp>

#include "apps/workloads/workloads.hpp"
#include "tests/conformance/plates.hpp"
#include "tests/gpu/device_array.hpp"
#include "tests/support/subject.hpp"

namespace warpsolve::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::StartsWith;

double csr_bytes(std::int64_t rows, std::int64_t nnz, std::size_t scalar_bytes) {
  return static_cast<double>(nnz * (scalar_bytes + 4) + 4 * (rows + 1));
}

TEST(Memory, LayoutsStayWithinTheirBounds) {
  using T = std::complex<float>;
  const std::vector<std::tuple<std::string, std::string, double>> cases{{"wide-large", "bitmap", 1.3},
                                                                        {"tall", "panels", 1.3},
                                                                        {"mri", "panels", 1.3},
                                                                        {"helmholtz", "diagonals", 1.3},
                                                                        {"powerlaw", "", 2.2}};
  for (const auto& [name, layout, bound] : cases) {
    const CsrMatrix<T> a = workloads::build<T>(workloads::find(name, 0.1));
    const warpsolve::Setup setup = Solver(a, {.backend = Backend::cuda}).setup();
    const auto two_vectors = static_cast<double>((a.rows + a.cols) * sizeof(T));
    EXPECT_THAT(setup.plan, StartsWith(layout)) << name;
    EXPECT_LE(setup.matrix_bytes, bound * csr_bytes(a.rows, a.nnz(), sizeof(T)) + two_vectors)
        << name << ": " << setup.plan;
  }
}

TEST(Memory, ATighterLimitGivesALeanerPlanAndThenTheAmountNeeded) {
  const Sparse a = random_rows(100000, 150000, [](int /*row*/) { return 15; }, true, 1);
  const Vector b = random_vector(a.rows(), true, 2);
  const Vector right = landweber(a, b, 0.01, 0.5, 5);
  const double bytes = csr_bytes(a.rows(), a.nonZeros(), sizeof(Number));
  const auto within = [&](double limit) {
    return Solver(a, {.backend = Backend::cuda, .device_memory_limit = static_cast<std::size_t>(limit)});
  };
  const auto expect_solved = [&](double limit) {
    Solver solver = within(limit);
    Vector x(a.cols());
    EXPECT_TRUE(solver.solve(b, x, {.iterations = 5, .step = 0.01, .momentum = 0.5}).has_answer());
    EXPECT_LE(relative_error(x, right), 1e-13) << solver.setup().plan;
    EXPECT_LE(solver.setup().peak_device_bytes, limit);
    return solver.setup().plan;
  };
  for (const double factor : {6.0, 4.0, 3.0, 2.7, 2.3}) expect_solved(factor * bytes);
  EXPECT_THAT(expect_solved(1.7 * bytes), StartsWith("scatter: too little memory"));
  try {
    within(bytes / 2);
    FAIL() << "half of the CSR's bytes sufficed";
  } catch (const Error& error) {
    const std::string message = error.what();
    const std::string_view lead = "needs about ";
    EXPECT_EQ(error.kind(), ErrorKind::memory);
    ASSERT_THAT(message, HasSubstr(lead));
    expect_solved(1.01e6 * std::stod(message.substr(message.find(lead) + lead.size())));
  }
}

TEST(Memory, MultigridStaysWithinItsBoundsAndGetsLeanerUnderALimit) {
  constexpr int side = 500;
  Entries entries = plate(side);
  const Vector b = hold_edge(entries, side, 1, [](int point) { return point % side; });
  const Sparse a = assembled(side * side, side * side, entries);
  const auto solve_within = [&](std::optional<std::size_t> limit, Preconditioner precondition) {
    Solver solver(a, {.backend = Backend::cuda, .device_memory_limit = limit});
    Vector x(a.cols());
    const Summary summary = solver.solve(b, x, {.tolerance = 1e-8, .precondition = precondition});
    EXPECT_LE((b - a * x).norm(), 1e-8 * b.norm());
    return std::pair(summary.multigrid, solver.peak_device_bytes());
  };
  const std::size_t plain = solve_within({}, Preconditioner::none).second;
  const auto [full, peak] = solve_within({}, Preconditioner::automatic);
  ASSERT_TRUE(full.has_value());
  EXPECT_FALSE(full->lean);
  EXPECT_LE(peak - plain, 6 * csr_bytes(a.rows(), a.nonZeros(), sizeof(Number)));
  const std::optional<Multigrid> lean = solve_within(peak - 1, Preconditioner::automatic).first;
  EXPECT_TRUE(!lean || lean->lean);
  EXPECT_FALSE(solve_within(plain + (peak - plain) / 4, Preconditioner::automatic).first.has_value());
}

/// It would disturb other processes on the card.
TEST(Memory, AFullCardLeavesTheCpuAndTheReason) {
  const Sparse a = random_rows(200000, 200000, [](int /*row*/) { return 30; }, true, 1);
  const Vector b = random_vector(a.rows(), true, 2);
  const Vector right = landweber(a, b, 0.01, 0.5, 3);
  const auto solved = [&](Backend backend) {
    Vector x(a.cols());
    const Summary summary =
        Solver(a, {.backend = backend}).solve(b, x, {.iterations = 3, .step = 0.01, .momentum = 0.5});
    EXPECT_LE(relative_error(x, right), 1e-13);
    return summary.setup;
  };
  ASSERT_EQ(solved(Backend::automatic).backend, Backend::cuda);
  std::vector<std::unique_ptr<void, decltype(&cudaFree)>> hoard;
  for (std::size_t bytes = std::size_t{1} << 36; bytes >= 1 << 20; bytes /= 2) {
    for (void* memory = nullptr; cudaMalloc(&memory, bytes) == cudaSuccess;)
      hoard.emplace_back(memory, cudaFree);
  }
  cudaGetLastError();
  const warpsolve::Setup setup = solved(Backend::automatic);
  EXPECT_EQ(setup.backend, Backend::cpu);
  EXPECT_THAT(setup.plan, HasSubstr("memory"));
  for (const Backend backend : {Backend::cuda, Backend::cusparse}) {
    try {
      solved(backend);
      ADD_FAILURE() << to_string(backend) << " found room";
    } catch (const Error& error) {
      EXPECT_EQ(error.kind(), ErrorKind::memory) << error.what();
    }
  }
  hoard.clear();
  EXPECT_EQ(solved(Backend::automatic).backend, Backend::cuda);
}

/// Other processes on the card would disturb this.
TEST(Memory, SolversGiveEverythingBack) {
  const Sparse a = random_rows(50000, 50000, [](int /*row*/) { return 30; }, true, 1);
  const auto free_after_a_solver = [&] {
    Vector x(a.cols());
    EXPECT_TRUE(Solver(a, {.backend = Backend::automatic})
                    .solve(Vector::Ones(a.rows()).eval(), x, {.iterations = 20})
                    .has_answer());
    std::size_t free = 0;
    std::size_t total = 0;
    require_success(cudaMemGetInfo(&free, &total));
    return free;
  };
  const std::size_t at_first = free_after_a_solver();
  free_after_a_solver();
  EXPECT_GE(free_after_a_solver() + (8 << 20), at_first);
}

}  // namespace
}  // namespace warpsolve::testing
