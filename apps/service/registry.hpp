// The matrices, by name. A solve holds on to the one that it began with, whatever happens to the name.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "apps/service/scheduler.hpp"
#include "apps/service/service.hpp"
#include "apps/service/store.hpp"

namespace warpsolve::detail {
class FileReader;
}

namespace warpsolve::service {

struct Upload {
  std::string name;
  inputs::Settings settings;
  bool complex = false;  ///< Even if the file is real.
};

/// Thread-safe. Only put() and remove() ever wait for the disk or the device.
class Registry {
 public:
  /// The place of a PUT or DELETE in the order of arrival.
  struct Change {
    std::uint64_t number;
    std::shared_ptr<std::uint64_t> last;  ///< Of the name's last change to take effect. Guarded by changing_.
  };

  /// Loads what the store holds. A file that will not load is reported, and left as it is.
  Registry(const Config& config, Budget& memory, Workers& workers);

  /// Once this change takes effect, those of the name that began before it are refused.
  [[nodiscard]] Change begin_change(const std::string& name);
  /// Changes nothing until the matrix is planned and on disk. Returns its description, and whether the name
  /// is new.
  std::pair<std::string, bool> put(const Upload& upload, const Change& change, const Body& body);
  void remove(const std::string& name, const Change& change);

  void check_loaded(const std::string& name) const;
  /// Not for the thread that serves the sockets, as the last holder frees the matrix.
  [[nodiscard]] std::shared_ptr<Scheduler> find(const std::string& name) const;
  /// These two are JSON.
  [[nodiscard]] std::string describe(const std::string& name) const;
  [[nodiscard]] std::string list() const;
  [[nodiscard]] std::size_t size() const;

 private:
  struct Entry {
    std::shared_ptr<Scheduler> matrix{};  ///< Null if its file would not load.
    std::string description{};            ///< A JSON object; without a matrix, the reason in words.
    std::unique_ptr<detail::OutputFile> uncommitted{};
  };

  enum class Source : bool { upload, store };

  Entry load(const Upload& upload, detail::FileReader file, Source source);
  [[nodiscard]] std::vector<std::shared_ptr<Scheduler>> matrices() const;
  /// If need be, takes back the vectors that matrices keep for their next solves.
  void reserve(Budget::Share& room, double bytes) const;
  void check_room_for(const std::string& name) const;
  /// The caller holds mutex_.
  [[nodiscard]] const Entry& loaded_entry(const std::string& name) const;

  const Limits& limits_;
  Budget& memory_;
  Workers& workers_;
  std::optional<Store> store_;
  std::mutex changing_;  // Keeps the files and the entries changing in one order.
  mutable std::mutex mutex_;
  std::map<std::string, Entry> entries_;
  std::uint64_t changes_ = 0;
  /// Only for names with changes in progress, so that deleted ones leave nothing behind.
  std::map<std::string, std::weak_ptr<std::uint64_t>> last_changes_;
};

}  // namespace warpsolve::service
