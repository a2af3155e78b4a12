// A result whose parts stay on the devices that computed them, until it is read.
#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <vector>

#include "passes/bands.hpp"
#include "runtime/device.hpp"

namespace pixweld::api {

/// Seconds on a steady clock.
inline double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

/// Some of a tensor's rows.
struct Piece {
  /// Which of the team has them.
  std::size_t member = 0;
  std::shared_ptr<const Storage> storage;
  /// The rows that the storage holds, and those of them that count.
  passes::Rows window;
  passes::Rows kept;
};

/// The kept rows of the pieces cover the tensor once.
struct Pieces {
  passes::Cut cut;
  std::vector<Piece> pieces{};
  /// In their stead, where the devices wrote their rows side by side in host memory.
  std::shared_ptr<HostData> whole{};
};

/// Copies a piece's kept rows to their place in the whole tensor.
void read_piece(const passes::Cut& cut, const Piece& piece, std::byte* whole);

/// How long each member would take to deliver all of each result, going by the latest reads. A
/// result is read after its call has returned, and how fast depends on where to.
class ReadTimes {
 public:
  ReadTimes(std::size_t members, std::size_t results)
      : seconds_(members, std::vector<double>(results)) {}

  void set(std::size_t member, std::size_t result, double seconds);
  void set_all(std::size_t result, double seconds);
  [[nodiscard]] std::size_t members() const { return seconds_.size(); }
  /// For all the results.
  [[nodiscard]] double seconds(std::size_t member) const;

 private:
  mutable std::mutex mutex_;
  std::vector<std::vector<double>> seconds_;
};

/// Its pieces are finished. Each device copies its own straight to the reader's memory.
class SplitResult final : public runtime::Scattered {
 public:
  /// It is a call's result number `result`. `lead` provides host memory.
  SplitResult(Pieces pieces, runtime::Device& lead, std::shared_ptr<ReadTimes> times,
              std::size_t result)
      : pieces_(std::move(pieces)), lead_(&lead), times_(std::move(times)), result_(result) {}

  [[nodiscard]] std::size_t size() const override;
  void wait() const override {}
  void read(std::byte* destination) const override;
  [[nodiscard]] std::shared_ptr<const HostData> gather() const override;
  /// The bytes for the caller to keep and change; null unless that saves a copy. After that this
  /// object is not to be used.
  [[nodiscard]] std::shared_ptr<HostData> take_alone() const;

 private:
  Pieces pieces_;
  runtime::Device* lead_;
  std::shared_ptr<ReadTimes> times_;
  std::size_t result_;
};

}  // namespace pixweld::api
