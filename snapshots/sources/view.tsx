import type { Item } from './item';

type Size = 'small' | 'large' | 3;
interface Props { items: Item[]; size?: Size; strict: true }
enum Level { Low = 1, High = 'high' }
declare const track: (name: 'view') => MethodDecorator;

export abstract class Model<T extends { id: 0 }> {
  protected readonly pages: number = 2;
  abstract load(page: 1 | 2): Promise<T>;

  @track('view')
  async first(page: number, fallback: number): Promise<number> {
    const item = await this.load(page as 1);
    if (item!.id >= Level.Low) return page;
    return fallback;
  }
}

export const List = ({ items, size = 'small' }: Props) => (
  <ul className="list" hidden={items.length === 0}>
    {items.length > 1 && <li>1 + 1 is not code</li>}
    {items.map((item) => <li key={item.id}>{size === 'large' ? item.name?.toUpperCase() : null}</li>)}
  </ul>
);
