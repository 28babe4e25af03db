#include "apps/service/batch.hpp"

#include <algorithm>
#include <string>
#include <utility>
#include <warpsolve/error.hpp>

#include "apps/service/refusal.hpp"
#include "solver/driver/solve.hpp"

namespace warpsolve::service {
namespace {

class Batch final : public detail::ColumnWatcher {
 public:
  explicit Batch(Jobs& jobs) : jobs_(jobs) {
    for (auto job = jobs.begin(); job != jobs.end(); ++job) {
      members_.push_back(job);
      b_.insert(b_.end(), job->b.begin(), job->b.end());
      x_.insert(x_.end(), job->x.begin(), job->x.end());
      summaries_.resize(summaries_.size() + job->columns);
    }
  }

  void solve(detail::PreparedMatrix& matrix, const Setup& setup, std::size_t width,
             const std::function<void()>& between_iterations) {
    std::stop_source stop;
    SolveOptions options = jobs_.front().options;
    options.cancel = stop.get_token();
    const auto look_up = [&] {
      if (std::ranges::all_of(jobs_, &Job::is_given_up)) {
        stop.request_stop();
      } else {
        between_iterations();
      }
    };
    options.on_progress = [&](const Progress&) { look_up(); };
    const std::size_t count = summaries_.size();
    const bool shares_b = jobs_.front().rhs_columns < jobs_.front().columns;
    const std::size_t b_stride = shares_b ? 0 : b_.size() / count;
    const std::size_t cols = x_.size() / count;
    const bool lone = members_.size() == 1;
    for (std::size_t first = 0; first < count; first += width) {
      if (first > 0) look_up();
      if (const std::optional<double> limit = jobs_.front().options.time_limit)
        options.time_limit = std::max(0.0, *limit - jobs_.front().age.seconds());
      const auto group = std::span(summaries_).subspan(first, std::min(width, count - first));
      try {
        detail::solve(matrix, setup,
                      {b_.data() + first * b_stride, x_.data() + first * cols, group.size(), b_stride, cols,
                       lone ? nullptr : this, shares_b},
                      options, group);
      } catch (const Error& error) {
        if (width >= count) throw;
        // The solver numbers only the columns that it was given.
        throw Error(error.kind(), "past the first " + std::to_string(first) + " columns: " + error.what());
      }
    }
    if (lone) finished(0);
  }

  [[nodiscard]] bool is_cancelled(std::size_t member) const override {
    return members_[member]->is_given_up();
  }

  void finished(std::size_t member) override {
    Job& job = *members_[member];
    std::ranges::copy(std::span(x_).subspan(member * job.x.size(), job.x.size()), job.x.begin());
    const auto own = std::span(summaries_).subspan(member, job.columns);
    const double seconds = clock_.seconds();
    job.done({{own.begin(), own.end()}, nullptr, members_.size(), job.age.seconds() - seconds, seconds});
    jobs_.erase(members_[member]);
  }

 private:
  detail::Stopwatch clock_;
  Jobs& jobs_;  // Those not yet done.
  std::vector<Jobs::iterator> members_;
  std::vector<std::byte> b_;
  std::vector<std::byte> x_;
  std::vector<Summary> summaries_;
};

}  // namespace

Jobs solve_batch(Jobs jobs, detail::PreparedMatrix& matrix, const Setup& setup, std::size_t width,
                 const std::function<void()>& between_iterations) {
  const bool lone = jobs.size() == 1;
  try {
    Batch(jobs).solve(matrix, setup, width, between_iterations);
  } catch (const std::exception&) {
    if (!lone && Refusal::from(std::current_exception()).reason() != reason::device_failed) {
      for (Job& job : jobs) job.runs_alone = true;
      return jobs;
    }
    for (Job& job : jobs) job.done({.failure = std::current_exception()});
  }
  return {};
}

}  // namespace warpsolve::service
