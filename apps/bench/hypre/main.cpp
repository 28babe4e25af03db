// warpsolve-bench-hypre: BoomerAMG on one problem, in several configurations, as the peer of
// time_to_answer.py. Run it under mpirun with a rank for each core, or alone if hypre was built for a GPU. It
// prints a line of JSON for each configuration, and for each repeat of the fastest that met the tolerance.
#include <HYPRE.h>
#include <HYPRE_krylov.h>
#include <HYPRE_parcsr_ls.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <iostream>
#include <limits>
#include <nlohmann/json.hpp>
#include <numeric>
#include <string>
#include <vector>
#include <warpsolve/files.hpp>

#include "apps/bench/hypre/world.hpp"

namespace {

struct Configuration {
  const char* name;
  int coarsening;
  double threshold;
  int aggressive_levels;
  bool jacobi;  ///< Otherwise Gauss-Seidel, forward and then backward.
};

constexpr int pmis = 8;
#ifdef HYPRE_USING_GPU
constexpr bool on_gpu = true;
// Only PMIS and Jacobi run there.
constexpr std::array configurations{
    Configuration{"PMIS 0.25, Jacobi", pmis, 0.25, 0, true},
    Configuration{"PMIS 0.5, Jacobi", pmis, 0.5, 0, true},
    Configuration{"PMIS 0.7, Jacobi", pmis, 0.7, 0, true},
    Configuration{"PMIS 0.25, Jacobi, aggressive", pmis, 0.25, 1, true},
    Configuration{"PMIS 0.5, Jacobi, aggressive", pmis, 0.5, 1, true},
    Configuration{"PMIS 0.25, Jacobi, twice aggressive", pmis, 0.25, 2, true},
};
#else
constexpr bool on_gpu = false;
constexpr int hmis = 10;
constexpr std::array configurations{
    Configuration{"HMIS 0.25", hmis, 0.25, 0, false},
    Configuration{"HMIS 0.5", hmis, 0.5, 0, false},
    Configuration{"PMIS 0.25", pmis, 0.25, 0, false},
    Configuration{"PMIS 0.25, Jacobi", pmis, 0.25, 0, true},
    Configuration{"HMIS 0.25, aggressive", hmis, 0.25, 1, false},
    Configuration{"HMIS 0.5, aggressive", hmis, 0.5, 1, false},
    Configuration{"PMIS 0.25, aggressive", pmis, 0.25, 1, false},
    Configuration{"HMIS 0.25, twice aggressive", hmis, 0.25, 2, false},
};
#endif

/// This rank's rows.
class Problem {
 public:
  Problem(const warpsolve::CsrMatrix<double>& a, const std::vector<double>& b, const World& world,
          int block_size) {
    const auto bound = [&](int k) {
      return static_cast<HYPRE_BigInt>(a.rows / block_size * k / world.ranks * block_size);
    };
    const HYPRE_BigInt first = bound(world.rank);
    const HYPRE_BigInt last = bound(world.rank + 1) - 1;
    std::vector<HYPRE_BigInt> rows(last + 1 - first);
    std::iota(rows.begin(), rows.end(), first);
    std::vector<HYPRE_Int> lengths;
    lengths.reserve(rows.size());
    for (const HYPRE_BigInt row : rows)
      lengths.push_back(static_cast<HYPRE_Int>(a.offsets[row + 1] - a.offsets[row]));
    const std::vector<HYPRE_BigInt> columns(a.columns.begin() + a.offsets[first],
                                            a.columns.begin() + a.offsets[last + 1]);
    const auto count = static_cast<HYPRE_Int>(rows.size());
    HYPRE_IJMatrixCreate(world.communicator, first, last, first, last, &matrix_);
    HYPRE_IJMatrixSetObjectType(matrix_, HYPRE_PARCSR);
    HYPRE_IJMatrixSetRowSizes(matrix_, lengths.data());
    HYPRE_IJMatrixInitialize_v2(matrix_, HYPRE_MEMORY_HOST);
    HYPRE_IJMatrixSetValues(matrix_, count, lengths.data(), rows.data(), columns.data(),
                            &a.values[a.offsets[first]]);
    HYPRE_IJMatrixAssemble(matrix_);
    for (HYPRE_IJVector& vector : vectors_) {
      HYPRE_IJVectorCreate(world.communicator, first, last, &vector);
      HYPRE_IJVectorSetObjectType(vector, HYPRE_PARCSR);
      HYPRE_IJVectorInitialize_v2(vector, HYPRE_MEMORY_HOST);
      HYPRE_IJVectorSetValues(vector, count, rows.data(), &b[first]);
      HYPRE_IJVectorAssemble(vector);
    }
#ifdef HYPRE_USING_GPU
    HYPRE_IJMatrixMigrate(matrix_, HYPRE_MEMORY_DEVICE);
    for (HYPRE_IJVector vector : vectors_) HYPRE_IJVectorMigrate(vector, HYPRE_MEMORY_DEVICE);
    HYPRE_SetSpGemmUseVendor(0);
#endif
  }
  ~Problem() {
    HYPRE_IJMatrixDestroy(matrix_);
    for (HYPRE_IJVector vector : vectors_) HYPRE_IJVectorDestroy(vector);
  }
  Problem(const Problem&) = delete;
  Problem& operator=(const Problem&) = delete;

  [[nodiscard]] HYPRE_ParCSRMatrix a() const {
    void* object = nullptr;
    HYPRE_IJMatrixGetObject(matrix_, &object);
    return static_cast<HYPRE_ParCSRMatrix>(object);
  }
  [[nodiscard]] HYPRE_ParVector b() const { return vector(0); }
  [[nodiscard]] HYPRE_ParVector x() const { return vector(1); }

  [[nodiscard]] double residual() const {
    HYPRE_ParVectorCopy(b(), vector(2));
    HYPRE_ParCSRMatrixMatvec(-1, a(), x(), 1, vector(2));
    double r_squared = 0;
    double b_squared = 0;
    HYPRE_ParVectorInnerProd(vector(2), vector(2), &r_squared);
    HYPRE_ParVectorInnerProd(b(), b(), &b_squared);
    return std::sqrt(r_squared / b_squared);
  }

 private:
  [[nodiscard]] HYPRE_ParVector vector(std::size_t k) const {
    void* object = nullptr;
    HYPRE_IJVectorGetObject(vectors_.at(k), &object);
    return static_cast<HYPRE_ParVector>(object);
  }

  HYPRE_IJMatrix matrix_ = nullptr;
  std::array<HYPRE_IJVector, 3> vectors_{};
};

HYPRE_Solver make_cycle(const Configuration& configuration, int block_size) {
  constexpr int l1_jacobi = 18;
  HYPRE_Solver cycle = nullptr;
  HYPRE_BoomerAMGCreate(&cycle);
  HYPRE_BoomerAMGSetMaxIter(cycle, 1);
  HYPRE_BoomerAMGSetTol(cycle, 0);
  HYPRE_BoomerAMGSetCoarsenType(cycle, configuration.coarsening);
  HYPRE_BoomerAMGSetStrongThreshold(cycle, configuration.threshold);
  HYPRE_BoomerAMGSetAggNumLevels(cycle, configuration.aggressive_levels);
  HYPRE_BoomerAMGSetNumFunctions(cycle, block_size);
  if (configuration.jacobi) HYPRE_BoomerAMGSetRelaxType(cycle, l1_jacobi);
  if (on_gpu) {
    // Its manual's advice for a GPU.
    constexpr int by_products = 18;
    constexpr int two_stage_by_products = 5;
    HYPRE_BoomerAMGSetInterpType(cycle, by_products);
    HYPRE_BoomerAMGSetAggInterpType(cycle, two_stage_by_products);
    HYPRE_BoomerAMGSetKeepTranspose(cycle, 1);
  }
  return cycle;
}

/// The calls that CG and BiCGSTAB have alike.
struct Krylov {
  decltype(&HYPRE_ParCSRPCGCreate) create;
  decltype(&HYPRE_ParCSRPCGSetTol) set_tolerance;
  decltype(&HYPRE_ParCSRPCGSetMaxIter) set_limit;
  decltype(&HYPRE_ParCSRPCGSetPrecond) set_preconditioner;
  decltype(&HYPRE_ParCSRPCGSetup) set_up;
  decltype(&HYPRE_ParCSRPCGSolve) solve;
  decltype(&HYPRE_ParCSRPCGGetNumIterations) iterations;
  decltype(&HYPRE_ParCSRPCGDestroy) destroy;
};
constexpr Krylov cg{HYPRE_ParCSRPCGCreate,           HYPRE_ParCSRPCGSetTol, HYPRE_ParCSRPCGSetMaxIter,
                    HYPRE_ParCSRPCGSetPrecond,       HYPRE_ParCSRPCGSetup,  HYPRE_ParCSRPCGSolve,
                    HYPRE_ParCSRPCGGetNumIterations, HYPRE_ParCSRPCGDestroy};
constexpr Krylov bicgstab{
    HYPRE_ParCSRBiCGSTABCreate,           HYPRE_ParCSRBiCGSTABSetTol, HYPRE_ParCSRBiCGSTABSetMaxIter,
    HYPRE_ParCSRBiCGSTABSetPrecond,       HYPRE_ParCSRBiCGSTABSetup,  HYPRE_ParCSRBiCGSTABSolve,
    HYPRE_ParCSRBiCGSTABGetNumIterations, HYPRE_ParCSRBiCGSTABDestroy};

nlohmann::json run(const World& world, const Problem& problem, const Krylov& method,
                   const Configuration& configuration, int block_size, double tolerance) {
  constexpr int most_iterations = 300;
  HYPRE_ParVectorSetConstantValues(problem.x(), 0);
  const double start = world.now();
  HYPRE_Solver cycle = make_cycle(configuration, block_size);
  HYPRE_Solver solver = nullptr;
  method.create(world.communicator, &solver);
  method.set_tolerance(solver, tolerance);
  method.set_limit(solver, most_iterations);
  if (&method == &cg) HYPRE_ParCSRPCGSetTwoNorm(solver, 1);
  method.set_preconditioner(solver, HYPRE_BoomerAMGSolve, HYPRE_BoomerAMGSetup, cycle);
  method.set_up(solver, problem.a(), problem.b(), problem.x());
  const double prepared = world.now();
  method.solve(solver, problem.a(), problem.b(), problem.x());
  const double solved = world.now();
  HYPRE_Int iterations = 0;
  method.iterations(solver, &iterations);
  method.destroy(solver);
  HYPRE_BoomerAMGDestroy(cycle);
  HYPRE_ClearAllErrors();
  return {{"configuration", configuration.name},
          {"on_gpu", on_gpu},
          {"iterations", iterations},
          {"total_seconds", solved - start},
          {"again_seconds", solved - prepared},
          {"residual", problem.residual()}};
}

void run_all(const World& world, const std::vector<std::string>& arguments) {
  const int block_size = std::stoi(arguments.at(3));
  const Problem problem(warpsolve::read_matrix<double>(arguments.at(0), 1),
                        warpsolve::read_vector<double>(arguments.at(1), 1), world, block_size);
  const double tolerance = std::stod(arguments.at(4));
  const auto seconds_to_answer = [&](const Configuration& configuration) {
    nlohmann::json result =
        run(world, problem, arguments.at(2) == "cg" ? cg : bicgstab, configuration, block_size, tolerance);
    // It stops on a recurrence, which rounding may have left a little behind.
    const bool has_answer = result["residual"] <= 2 * tolerance;
    result["has_answer"] = has_answer;
    if (world.rank == 0) std::cout << result << '\n';
    return has_answer ? result["total_seconds"].get<double>() : std::numeric_limits<double>::infinity();
  };
  std::array<double, configurations.size()> seconds{};
  std::ranges::transform(configurations, seconds.begin(), seconds_to_answer);
  const Configuration& fastest = configurations.at(std::ranges::min_element(seconds) - seconds.begin());
  for (int repeats = std::stoi(arguments.at(5)); repeats > 1; --repeats) seconds_to_answer(fastest);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 7) {
    std::cerr << "usage: warpsolve-bench-hypre A B cg|bicgstab BLOCK-SIZE TOLERANCE REPEATS\n";
    return 2;
  }
  const World world;
  HYPRE_Init();
  int status = 0;
  try {
    run_all(world, {argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::cerr << "warpsolve-bench-hypre: " << error.what() << '\n';
    status = 2;
  }
  HYPRE_Finalize();
  world.leave(status);
  return status;
}
