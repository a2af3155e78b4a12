// Results on their way to host memory.
#pragma once

#include <memory>

#include "base/storage.hpp"
#include "runtime/memory.hpp"

namespace pixweld::runtime {

/// Queues a result's way to the host right behind the call that writes it, and waits later.
class Arrival {
 public:
  explicit Arrival(std::shared_ptr<const Storage> storage);
  Arrival(const Arrival&) = delete;
  Arrival& operator=(const Arrival&) = delete;
  /// Waits, since the device may be writing the memory.
  ~Arrival();

  /// The bytes in host memory: mapped where the device shares it, and otherwise copied.
  [[nodiscard]] std::shared_ptr<const HostData> wait() const;

 private:
  std::shared_ptr<const Storage> storage_;
  /// Has no data if the bytes are to be read in the ordinary way.
  Fetch fetch_;
};

}  // namespace pixweld::runtime
