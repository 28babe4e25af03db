#include "apps/service/batch.hpp"

#include <algorithm>
#include <utility>

#include "apps/service/refusal.hpp"
#include "solver/solve.hpp"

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

  void solve(detail::PreparedMatrix& matrix, const Setup& setup,
             const std::function<void()>& between_iterations) {
    std::stop_source stop;
    SolveOptions options = jobs_.front().options;
    options.cancel = stop.get_token();
    options.on_progress = [&](const Progress&) {
      if (std::ranges::all_of(jobs_, &Job::is_given_up)) {
        stop.request_stop();
      } else {
        between_iterations();
      }
    };
    const std::size_t count = summaries_.size();
    const bool lone = members_.size() == 1;
    detail::solve(matrix, setup,
                  {b_.data(), x_.data(), count, b_.size() / count, x_.size() / count, lone ? nullptr : this},
                  options, summaries_);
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

Jobs solve_batch(Jobs jobs, detail::PreparedMatrix& matrix, const Setup& setup,
                 const std::function<void()>& between_iterations) {
  const bool lone = jobs.size() == 1;
  try {
    Batch(jobs).solve(matrix, setup, between_iterations);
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
