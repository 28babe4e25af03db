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
  /// Loads what the store holds. A file that will not load is reported, and left as it is.
  Registry(const Config& config, Budget& memory, Workers& workers);

  /// Changes nothing until the matrix is planned and on disk. Returns its description, and whether the name
  /// is new.
  std::pair<std::string, bool> put(const Upload& upload, std::string_view file);
  void remove(const std::string& name);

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
};

}  // namespace warpsolve::service
