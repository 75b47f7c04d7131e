'use strict'
import { Mutex } from './mutex.js'

export const LIMITS = { low: 0, 'high': 0xFF, step: .5, names: ['a', "b"] }
const mutex = new Mutex()

export function limit(value, min = 0, max = 10) {
  if (min > max) throw new RangeError(`min ${min} is above max`)
  if (value < min) return min
  if (value > max) return max
  return value
}

export const signs = (a, b) => a+-b * a ** 2 % b
export const either = (a, b, c) => a ?? b ?? c
export const bits = n => (n & 3) | n << 1 ^ ~n

export function noSemicolons(a, b, c) {
  let total = +a
  a && b && c(total)
  !function () { total++ }()
  total > b ? total += 2 : total--
  return total
}

export function tidy(words, from, to) {
  const kept = words.filter(word => word.trim() !== '' && !/^#+\d*$/.test(word)).sort()
  outer: for (let i = 0; i < kept.length; i++) {
    for (const letter of kept[i]) {
      if (letter === '-') continue outer
      if (letter === '!') break
    }
  }
  console.log('kept', kept.length + 1)
  return kept.some(word => word.startsWith('x')) ? [] : kept.slice(from, Math.round(to / 2))
}

export class Stock extends Map {
  static unit = 'piece'
  #count = 0

  constructor(store) {
    super()
    this.store = store
  }

  get 'is-empty'() { return this.#count === 0 }

  async take(name) {
    try {
      await mutex.runExclusive(() => this.store?.remove?.(name))
    } catch (error) {
      this.#count ||= 1
      throw error
    }
    try { delete this.store[name] } finally { this.clear() }
  }

  *sizes(kind) {
    switch (kind) {
      case 'one':
        yield 1
        break
      default:
        if (!this.size) return
        yield* this.values()
    }
  }
}
