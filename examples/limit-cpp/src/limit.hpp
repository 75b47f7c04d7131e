#pragma once

// The number from `min` to `max` that is nearest to `value`.
int limit(int value, int min, int max);
