// A graphql-yoga server on the given port.
import { createServer } from "node:http";
import { GraphQLError } from "graphql";
import { createSchema, createYoga } from "graphql-yoga";

const notes = [];
const schema = createSchema({
  typeDefs: `type Note { id: ID!, text: String, secret: String }
    type Query { notes(first: Int = 10): [Note!]! }
    type Mutation { addNote(text: String!): Note! }`,
  resolvers: {
    Note: { secret: () => new GraphQLError("not for you") },
    Query: { notes: (_, { first }) => notes.slice(0, first) },
    Mutation: { addNote: (_, { text }) => notes[notes.push({ id: notes.length, text }) - 1] },
  },
});
createServer(createYoga({ schema })).listen(Number(process.argv[2]), "127.0.0.1");
