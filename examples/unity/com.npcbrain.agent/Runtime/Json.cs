using System.Collections.Generic;
using System.Globalization;
using System.Linq;
using System.Text.RegularExpressions;

namespace Npcbrain
{
    /// <summary>As much JSON as the trainer speaks, in any locale. Unity's JsonUtility reads no dictionary.</summary>
    static class Json
    {
        static readonly Regex Token = new Regex(@"""(?:[^""\\]|\\.)*""|[{}\[\]]|[^\s,:{}\[\]""]+");

        public static string Text(string text) =>
            '"' + Regex.Replace(text, @"[""\\\x00-\x1f]", c => "\\u" + ((int)c.Value[0]).ToString("x4")) + '"';

        public static string Number(float x) => float.IsNaN(x) ? "null" : x.ToString("R", CultureInfo.InvariantCulture);
        public static string Flag(bool flag) => flag ? "true" : "false";
        public static string List(IEnumerable<string> items) => "[" + string.Join(",", items) + "]";

        /// <summary>Into dictionaries, lists, strings, doubles, bools and null.</summary>
        public static object Parse(string text) =>
            Read(new Queue<string>(Token.Matches(text).Cast<Match>().Select(match => match.Value)));

        static object Read(Queue<string> tokens)
        {
            string token = tokens.Dequeue();
            switch (token[0])
            {
                case '{':
                    var fields = new Dictionary<string, object>();
                    while (tokens.Peek() != "}") fields[(string)Read(tokens)] = Read(tokens);
                    tokens.Dequeue();
                    return fields;
                case '[':
                    var items = new List<object>();
                    while (tokens.Peek() != "]") items.Add(Read(tokens));
                    tokens.Dequeue();
                    return items;
                case '"': return Regex.Unescape(token.Substring(1, token.Length - 2));
                case 't': return true;
                case 'f': return false;
                case 'n': return null;
                default: return double.Parse(token, CultureInfo.InvariantCulture);
            }
        }
    }
}
