#include "code.hpp"

int main() {
  Box box;
  int five = 5;
  bool is_right = scaled(&box, &Box::size, &Box::grown) == 6 && looped(3) == 3 && guarded() == 1;
  return !(is_right && calls == 13 && chosen(&five) == 4);
}
