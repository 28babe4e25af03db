// Threads take runs of whole cones, or parts of a long one. The tasks do not depend on the number of threads,
// so neither do the results.
#include <algorithm>
#include <vector>

#include "kernels/cones/all_formulas.hpp"
#include "kernels/cones/executor.hpp"
#include "kernels/core/errors.hpp"
#include "kernels/core/thread_pool.hpp"
#include "kernels/cpu/processor.hpp"
#include "kernels/cpu/simd.hpp"

namespace warpsolve::detail::cones {
namespace {

// Some tens of microseconds of work, and still in L2 when it is read again to form the outputs.
constexpr std::int64_t task_elements = 16384;

struct Range {
  std::int64_t begin = 0;
  std::int64_t end = 0;
};

/// A formula's Sums or Tally, between two steps of a pass.
class Saved {
 public:
  template <class Given>
  void save(const Given& totals) {
    std::copy_n(totals.words.begin(), Given::count, words_.begin());
  }
  template <class Wanted>
  [[nodiscard]] Wanted as() const {
    Wanted totals;
    std::copy_n(words_.begin(), Wanted::count, totals.words.begin());
    return totals;
  }

 private:
  std::array<double, most_sums> words_{};
};

/// Whole cones, or else a part of the tail of the one cone `cones.begin`.
struct Task {
  Range cones;
  Range part{};
  Pair<> heads{};  ///< Kept because another thread may overwrite them.
  Saved sums{};
  Saved tally{};

  [[nodiscard]] bool is_part() const { return part.end > 0; }
};

std::vector<Task> make_tasks(const Partition& partition) {
  std::vector<Task> tasks;
  for (std::int64_t cone = 0; cone < partition.count(); cone = tasks.back().cones.end) {
    const std::int64_t start = partition.start(cone);
    const std::int64_t next = partition.cone_at(start + task_elements);
    if (next > cone) {
      tasks.push_back({{cone, next}});
      continue;
    }
    const std::int64_t end = partition.start(cone + 1);
    for (std::int64_t begin = start + 1; begin < end; begin += task_elements) {
      tasks.push_back({{cone, cone + 1}, {begin, std::min(begin + task_elements, end)}});
    }
  }
  return tasks;
}

/// Takes a task through its next step: all of a run of cones, or a part's sums and later its outputs.
template <class F, class T>
void advance(const Pass<T>& given, const Partition& partition, Task& task, bool summed) {
  const Pass<T> pass = given;  // The copy tells the compiler that stores to the vectors leave it alone.
  const bool part = task.is_part();
  typename F::Tally tally;
  for (std::int64_t cone = task.cones.begin; cone < task.cones.end; ++cone) {
    const std::int64_t head = partition.start(cone);
    const Range tail = part ? task.part : Range{head + 1, partition.start(cone + 1)};
    const Pair<> heads = summed ? task.heads : widen(read_inputs<F>(pass.in, head));
    F formula(pass.parameters, heads);
    typename F::Sums sums;
    if (summed) {
      sums = task.sums.as<typename F::Sums>();
    } else {
      for (std::int64_t i = tail.begin; i < tail.end; ++i)
        formula.add(widen(read_inputs<F>(pass.in, i)), sums);
      if (part) {
        task.heads = heads;
        task.sums.save(sums);
        return;
      }
    }
    const Pair<> new_heads = formula.finish(sums);
    const bool owns_head = tail.begin == head + 1;
    if (owns_head) record(formula, pass, cone, tally);
    if (!writes_outputs<F>(pass)) continue;
    if (owns_head) write_outputs<F>(pass.out, head, new_heads);
    for (std::int64_t i = tail.begin; i < tail.end; ++i) {
      write_outputs<F>(pass.out, i, tail_of(formula, widen(read_inputs<F>(pass.in, i))));
    }
  }
  task.tally.save(tally);
}

/// Gives each part its whole cone's sums.
void merge_parts(const std::vector<Task*>& parts) {
  using Sums = Totals<most_sums>;
  for (auto first = parts.begin(), last = first; first != parts.end(); first = last) {
    Sums sums;
    for (; last != parts.end() && (*last)->cones.begin == (*first)->cones.begin; ++last)
      sums.merge((*last)->sums.as<Sums>());
    std::for_each(first, last, [&](Task* part) { part->sums.save(sums); });
  }
}

template <class T>
class CpuExecutor final : public Executor<T> {
 public:
  CpuExecutor(const Partition& partition, int threads)
      : partition_(partition),
        tasks_(make_tasks(partition)),
        pool_(std::clamp(static_cast<int>(tasks_.size()), 1, threads > 0 ? threads : available_cores())) {
    for (Task& task : tasks_) {
      if (task.is_part()) parts_.push_back(&task);
    }
  }

  void run(int formula, const Request<T>& request) override {
    static constexpr auto runners =
        AllFormulas::table([]<class F>() { return &CpuExecutor::run_formula<F>; });
    const auto& [in, out, values, result, parameters] = request;
    (this->*runners[formula])(
        {{in[0].data, in[1].data}, {out[0].data, out[1].data}, values.data, result.data, parameters});
  }

  void copy(Operand<T> to, Operand<const T> from) override {
    if (from.data == nullptr) {
      std::fill_n(to.data, to.size, T{});
    } else if (from.data != to.data) {
      std::copy_n(from.data, to.size, to.data);
    }
  }

  Operand<T> image() override {
    image_.resize(partition_.length());
    return {image_.data(), image_.size()};
  }

  void scaling_values(std::span<const ScalingEntry> entries, Operand<const T> scaling,
                      Operand<T> values) override {
    const std::int64_t count = std::ssize(entries);
    pool_.run(static_cast<int>(ceil_div(count, task_elements)), [&](int task) {
      for (std::int64_t k = task * task_elements; k < std::min((task + 1) * task_elements, count); ++k)
        values.data[k] = entries[k].value(scaling.data, image_.data());
    });
  }

  void check_memory(const void* /*data*/, Memory claimed, const char* name) const override {
    if (claimed == Memory::device) {
      refuse("{} is in device memory, but these cones run on the CPU: make them with the cuda back end",
             name);
    }
  }
  Operand<double> scratch() override { return {&scratch_, 1}; }
  [[nodiscard]] std::string device_name() const override { return cpu::processor_name(); }

 private:
  template <class F>
  void run_formula(const Pass<T>& pass) {
    const auto run_task = [&](Task& task, bool summed) {
      // For the fused multiply-add, which is otherwise a call.
      cpu::run_with<32>(simd_, [&]<int>() { advance<F>(pass, partition_, task, summed); });
    };
    pool_.run(static_cast<int>(tasks_.size()), [&](int k) { run_task(tasks_[k], false); });
    merge_parts(parts_);
    pool_.run(static_cast<int>(parts_.size()), [&](int k) { run_task(*parts_[k], true); });
    if constexpr (F::Tally::count > 0) {
      if (pass.result == nullptr) return;
      typename F::Tally tally;
      for (const Task& task : tasks_) tally.merge(task.tally.as<typename F::Tally>());
      F::publish(tally, pass.parameters, pass.result);
    }
  }

  const Partition& partition_;
  std::vector<Task> tasks_;
  std::vector<Task*> parts_;
  cpu::Simd simd_ = cpu::simd_levels().back();
  double scratch_ = 0;
  std::vector<T> image_;
  ThreadPool pool_;
};

}  // namespace

template <class T>
std::unique_ptr<Executor<T>> make_cpu_executor(const Partition& partition, int threads) {
  return std::make_unique<CpuExecutor<T>>(partition, threads);
}

template std::unique_ptr<Executor<float>> make_cpu_executor(const Partition&, int);
template std::unique_ptr<Executor<double>> make_cpu_executor(const Partition&, int);

}  // namespace warpsolve::detail::cones
