#include "api/split_result.hpp"

#include <algorithm>
#include <numeric>

#include "api/band_layout.hpp"
#include "api/division.hpp"
#include "runtime/arrival.hpp"
#include "runtime/opencl_device.hpp"
#include "runtime/side_threads.hpp"

namespace pixweld::api {

void read_piece(const passes::Cut& cut, const Piece& piece, std::byte* whole) {
  const BandLayout layout(cut);
  const passes::Rows& kept = piece.kept;
  if (layout.planes > 1) {
    layout.copy(kept, runtime::on_host(piece.storage)->data(), piece.window, whole, all_rows(cut));
    return;
  }
  const std::span place(whole + layout.bytes(kept.first), layout.bytes(kept.count()));
  if (kept.count() == piece.window.count()) {
    piece.storage->read(place.data());
  } else {
    runtime::read_part(piece.storage, layout.bytes(kept.first - piece.window.first), place);
  }
}

void ReadTimes::set(std::size_t member, std::size_t result, double seconds) {
  const std::lock_guard lock(mutex_);
  seconds_[member][result] = seconds;
}

void ReadTimes::set_all(std::size_t result, double seconds) {
  const std::lock_guard lock(mutex_);
  for (std::vector<double>& member : seconds_) member[result] = seconds;
}

double ReadTimes::seconds(std::size_t member) const {
  const std::lock_guard lock(mutex_);
  return std::accumulate(seconds_[member].begin(), seconds_[member].end(), 0.0);
}

std::size_t SplitResult::size() const { return byte_count(pieces_.cut.shape, pieces_.cut.dtype); }

void SplitResult::read(std::byte* destination) const {
  if (pieces_.whole != nullptr) {
    const double start = now();
    runtime::copy_on_threads({pieces_.whole->data(), size()}, destination);
    // Each of an even split's members is charged all of that time.
    times_->set_all(result_, (now() - start) * static_cast<double>(times_->members()));
    return;
  }
  std::vector<std::size_t> members;
  for (const Piece& piece : pieces_.pieces) {
    if (std::ranges::count(members, piece.member) == 0) members.push_back(piece.member);
  }
  const auto deliver = [&](std::size_t member) {
    const double start = now();
    std::int64_t rows = 0;
    for (const Piece& piece : pieces_.pieces) {
      if (piece.member != member) continue;
      read_piece(pieces_.cut, piece, destination);
      rows += piece.kept.count();
    }
    const double share = static_cast<double>(rows) / static_cast<double>(pieces_.cut.rows());
    times_->set(member, result_, (now() - start) / share);
  };
  // Waking a thread takes longer than a small copy.
  if (size() <= runtime::kSmallResultBytes) {
    std::ranges::for_each(members, deliver);
  } else {
    runtime::run_together(members, deliver);
  }
}

std::shared_ptr<const HostData> SplitResult::gather() const {
  if (pieces_.whole != nullptr) {
    times_->set_all(result_, 0);
    return pieces_.whole;
  }
  const Piece& first = pieces_.pieces.at(0);
  if (first.kept.count() == pieces_.cut.rows()) {
    const double start = now();
    std::shared_ptr<const HostData> data = runtime::Arrival(first.storage).wait();
    times_->set(first.member, result_, now() - start);
    return data;
  }
  const std::shared_ptr<HostData> data = lead_->allocate_on_host(size());
  read(data->data());
  return data;
}

std::shared_ptr<HostData> SplitResult::take_alone() const {
  if (pieces_.whole != nullptr) {
    times_->set_all(result_, 0);
    return pieces_.whole.use_count() == 1 ? pieces_.whole : nullptr;
  }
  const Piece& first = pieces_.pieces.at(0);
  if (host_alignment(*lead_) == 0) return nullptr;
  if (first.kept.count() != pieces_.cut.rows()) {
    // Memory from the pool has its pages already, which a new array's doesn't.
    std::shared_ptr<HostData> data = lead_->allocate_on_host(size());
    read(data->data());
    return data;
  }
  const auto* data = dynamic_cast<const runtime::DeviceData*>(first.storage.get());
  times_->set(first.member, result_, 0);
  return data != nullptr && first.storage.use_count() == 1 ? data->map_alone() : nullptr;
}

}  // namespace pixweld::api
