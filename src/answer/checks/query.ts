export * from '../../sql/query.ts';
