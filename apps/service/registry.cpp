#include "apps/service/registry.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "apps/report/report.hpp"
#include "apps/service/refusal.hpp"
#include "io/file_reader.hpp"
#include "io/numpy_writer.hpp"
#include "kernels/core/thread_pool.hpp"
#include "kernels/core/with_scalar.hpp"
#include "solver/driver/factory.hpp"
#include "solver/driver/memory_needs.hpp"

namespace warpsolve::service {
namespace {

using detail::FileHeader;
using detail::FileReader;

/// As CSR, with the vectors of one solve.
double declared_bytes(const FileHeader& header, ScalarType scalar) {
  const double entries =
      static_cast<double>(header.entries) * (header.symmetry == detail::Symmetry::general ? 1 : 2);
  return entries * static_cast<double>(detail::Precision{scalar}.bytes() + sizeof(std::int32_t)) +
         static_cast<double>(header.rows * sizeof(std::int64_t)) +
         detail::most_system_bytes(scalar, header.rows, header.cols, {});
}

/// Each matrix keeps a pool of its own, so it gets only the threads that it could keep busy.
SolverOptions with_useful_threads(SolverOptions options, std::int64_t numbers) {
  constexpr std::int64_t numbers_per_thread = 4096;
  const int most = options.threads > 0 ? options.threads : detail::available_cores();
  options.threads = static_cast<int>(std::clamp<std::int64_t>(numbers / numbers_per_thread, 1, most));
  return options;
}

void check_order(const std::string& name, const Registry::Change& change) {
  if (change.number > *change.last) return;
  throw Refusal(reason::superseded, fmt::format("a later request has already replaced or deleted {}", name));
}

/// Whatever the store cannot do is the server's failure, never the client's.
void storing(auto work, const char* consequence = "") {
  try {
    work();
  } catch (const Error& error) {
    throw Refusal(reason::store_failed, fmt::format("{}{}", error.what(), consequence));
  }
}

void make_lasting(const Store& store) {
  storing([&] { store.sync(); }, ". The change has taken effect, but may not survive a power cut");
}

[[noreturn]] void refuse_unknown(const std::string& name) {
  throw Refusal(reason::not_found, fmt::format("there is no matrix called {}", name));
}

std::string with_name(const std::string& name, std::string_view object) {
  return fmt::format("{{\"name\":{},{}", json_string(name), object.substr(1, object.rfind('}')));
}

}  // namespace

Registry::Registry(const Config& config, Budget& memory, Workers& workers)
    : limits_(config.limits), memory_(memory), workers_(workers) {
  if (config.store.empty()) return;
  Upload stored{"", config.settings};
  stored.settings.precision_was_given = false;
  for (const std::string& name : store_.emplace(config.store).names()) {
    stored.name = name;
    try {
      check_room_for(name);
      entries_[name] = load(stored, FileReader(store_->path_of(name), detail::Role::matrix), Source::store);
    } catch (const std::exception& error) {
      if (Refusal::from(std::current_exception()).reason() == reason::device_failed) throw;
      entries_[name].description = fmt::format("{} is stored, but did not load: {}", name, error.what());
      config.log("warning", entries_[name].description);
    }
  }
}

Registry::Entry Registry::load(const Upload& upload, FileReader file, Source source) {
  const FileHeader& header = file.header();
  const SolverOptions& options = upload.settings.solver;
  const detail::Precision found{upload.settings.scalar_for({&header})};
  const ScalarType scalar = inputs::scalar_type(upload.complex || found.complex(), found.single());
  // A stored matrix may have come before the others, so its CSR need only fit alone.
  Budget alone(memory_.limit());
  Budget::Share room(source == Source::store ? alone : memory_);
  reserve(room, declared_bytes(header, scalar));

  return detail::with_scalar(scalar, [&]<class T>(T) {
    // Summing repeated entries may have left a stored matrix emptier than an upload may be.
    const CsrMatrix<T> matrix =
        file.read_matrix<T>(options.threads, source == Source::store ? max_dimension : 0);
    auto [prepared, setup] =
        detail::prepare_matrix(scalar, csr_view(matrix).arrays(),
                               with_useful_threads(options, matrix.nnz() + matrix.rows + matrix.cols), {});
    Entry entry{.description =
                    with_name(upload.name, to_json(report::describe_matrix(header, matrix, setup)))};
    if (source == Source::store) room = Budget::Share(memory_);
    reserve(room, static_cast<double>(setup.matrix_bytes) +
                      detail::most_system_bytes(scalar, setup.rows, setup.cols, {}));
    entry.matrix =
        std::make_shared<Scheduler>(std::move(prepared), std::move(setup), std::move(room), workers_, [this] {
          for (const auto& other : matrices()) other->release_spare(Scheduler::IfBusy::skip);
        });
    if (store_ && source == Source::upload) {
      storing([&] {
        entry.uncommitted = store_->begin_writing(upload.name);
        write_npz(*entry.uncommitted, matrix, {.threads = options.threads});
      });
    }
    return entry;
  });
}

std::vector<std::shared_ptr<Scheduler>> Registry::matrices() const {
  std::vector<std::shared_ptr<Scheduler>> found;
  const std::scoped_lock lock(mutex_);
  for (const auto& [name, entry] : entries_) {
    if (entry.matrix) found.push_back(entry.matrix);
  }
  return found;
}

void Registry::reserve(Budget::Share& room, double bytes) const {
  if (room.resize(bytes)) return;
  if (bytes <= static_cast<double>(memory_.limit())) {
    for (const auto& matrix : matrices()) {
      matrix->release_spare(Scheduler::IfBusy::wait);
      if (room.resize(bytes)) return;
    }
  }
  reserve_resident(room, bytes, "the matrix");
}

Registry::Change Registry::begin_change(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(last_changes_, [](const auto& named) { return named.second.expired(); });
  std::shared_ptr<std::uint64_t> last = last_changes_[name].lock();
  if (!last) last_changes_[name] = last = std::make_shared<std::uint64_t>(0);
  return {++changes_, std::move(last)};
}

std::pair<std::string, bool> Registry::put(const Upload& upload, const Change& change, const Body& body) {
  check_room_for(upload.name);
  Entry entry = load(upload, FileReader("the body", body.bytes, detail::Role::matrix, limits_.body_bytes),
                     Source::upload);
  std::pair result(entry.description + '\n', false);

  const std::scoped_lock changing(changing_);
  if (body.abandoned.stop_requested()) {
    throw Refusal(reason::cancelled,
                  "the upload was cancelled, as its client hung up or the server is stopping");
  }
  check_order(upload.name, change);
  check_room_for(upload.name);
  if (store_) storing([&] { std::exchange(entry.uncommitted, nullptr)->commit(); });
  *change.last = change.number;
  {
    const std::scoped_lock lock(mutex_);
    result.second = !entries_.contains(upload.name);
    std::swap(entries_[upload.name], entry);
  }
  if (store_) make_lasting(*store_);
  return result;
}

void Registry::remove(const std::string& name, const Change& change) {
  Entry removed;  // Freed outside the locks.
  const std::scoped_lock changing(changing_);
  check_order(name, change);
  std::unique_lock lock(mutex_);
  const bool exists = entries_.contains(name);
  lock.unlock();
  if (exists && store_) storing([&] { store_->remove(name); });
  // A client takes a 404 to mean that it is gone, too.
  *change.last = change.number;
  if (!exists) refuse_unknown(name);
  lock.lock();
  removed = std::move(entries_.extract(name).mapped());
  lock.unlock();
  if (store_) make_lasting(*store_);
}

void Registry::check_room_for(const std::string& name) const {
  const std::scoped_lock lock(mutex_);
  const auto is_another = [&](const auto& named) { return named.second.matrix && named.first != name; };
  if (std::ranges::count_if(entries_, is_another) < limits_.matrices) return;
  throw Refusal(reason::too_many_matrices,
                fmt::format("the limit is {} matrices (--max-matrices)", limits_.matrices));
}

const Registry::Entry& Registry::loaded_entry(const std::string& name) const {
  const auto found = entries_.find(name);
  if (found == entries_.end()) refuse_unknown(name);
  if (!found->second.matrix) throw Refusal(reason::not_loaded, found->second.description);
  return found->second;
}

void Registry::check_loaded(const std::string& name) const {
  const std::scoped_lock lock(mutex_);
  std::ignore = loaded_entry(name);
}

std::shared_ptr<Scheduler> Registry::find(const std::string& name) const {
  const std::scoped_lock lock(mutex_);
  return loaded_entry(name).matrix;
}

std::string Registry::describe(const std::string& name) const {
  const std::scoped_lock lock(mutex_);
  return loaded_entry(name).description + '\n';
}

std::string Registry::list() const {
  std::vector<std::string_view> loaded;
  std::vector<std::string> others;
  const std::scoped_lock lock(mutex_);
  for (const auto& [name, entry] : entries_) {
    if (entry.matrix) {
      loaded.emplace_back(entry.description);
    } else {
      others.push_back(json_string(name));
    }
  }
  return fmt::format("{{\"matrices\":[{}],\"not_loaded\":[{}]}}\n", fmt::join(loaded, ","),
                     fmt::join(others, ","));
}

std::size_t Registry::size() const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::count_if(entries_, [](const auto& named) { return named.second.matrix != nullptr; });
}

}  // namespace warpsolve::service
